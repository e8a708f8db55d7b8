package io.seqd.client;

import io.grpc.Status;
import java.io.IOException;

/** Why a call, or one key of a batch, has failed. */
public final class SeqdException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The kinds of failure. */
  public enum Code {
    /** No node could answer in time. The call is safe to repeat, and the message gives the last cause. */
    UNAVAILABLE,
    /** An argument is wrong. Repeating the call will not help. */
    INVALID,
    /** The call is over a limit of size or rate, or too many calls are waiting. */
    LIMIT,
    /** The token is missing, wrong, or not allowed to make this call. */
    DENIED,
    /** The client has been closed. */
    CLOSED,
    /** The thread was interrupted while it waited. Its flag is set. */
    INTERRUPTED,
    /** The store of a batch write has failed, with this exception's cause. */
    STORE,
    /** Anything else, such as a generator that has run out. */
    OTHER
  }

  private final Code code;
  private final Status.Code status;

  SeqdException(Code code, String message) {
    this(code, message, null, Status.Code.UNKNOWN);
  }

  SeqdException(Code code, String message, Throwable cause) {
    this(code, message, cause, Status.Code.UNKNOWN);
  }

  private SeqdException(Code code, String message, Throwable cause, Status.Code status) {
    super(message, cause);
    this.code = code;
    this.status = status;
  }

  /** Returns the kind of failure. */
  public Code code() {
    return code;
  }

  boolean mayRetry() {
    return code == Code.UNAVAILABLE;
  }

  boolean is(Status.Code other) {
    return status == other;
  }

  static SeqdException closed() {
    return new SeqdException(Code.CLOSED, "the client is closed");
  }

  static SeqdException of(String address, Status status) {
    Throwable cause = status.getCause();
    Code code = switch (status.getCode()) {
      // INTERNAL is how gRPC reports a stream that a proxy has reset, and OK here is a stream that has ended.
      case UNAVAILABLE, DEADLINE_EXCEEDED, CANCELLED, INTERNAL, OK -> Code.UNAVAILABLE;
      case UNKNOWN -> cause instanceof IOException ? Code.UNAVAILABLE : Code.OTHER;
      case INVALID_ARGUMENT, OUT_OF_RANGE, NOT_FOUND -> Code.INVALID;
      case RESOURCE_EXHAUSTED -> Code.LIMIT;
      case UNAUTHENTICATED, PERMISSION_DENIED -> Code.DENIED;
      default -> Code.OTHER;
    };
    String message = address + ": " + status.getCode()
        + (status.getDescription() == null ? "" : ": " + status.getDescription())
        + (cause == null ? "" : " (" + cause + ")");
    return new SeqdException(code, message, cause, status.getCode());
  }

  static SeqdException of(String address, io.seqd.v1.Failure failure) {
    Status status = Status.UNKNOWN;
    for (Status.Code known : Status.Code.values()) {
      if (known.name().equals(failure.getCode())) {
        status = known.toStatus();
      }
    }
    return of(address, status.withDescription(failure.getMessage()));
  }
}
