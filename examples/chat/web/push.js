// @ts-check

/** Over two of the backend's beats. A network that drops a connection tells neither end. */
const silenceMs = 45_000;

/**
 * Calls wake whenever the user's inbox may have changed, and once on connecting. It is a WebSocket
 * because a browser allows a host six HTTP/1 connections: six tabs in a long poll would block every send.
 * @param {string} user
 * @param {() => void} wake
 * @param {AbortSignal} signal
 * @returns {Promise<void>} Resolves when the signal aborts, and rejects when the socket is lost.
 */
export function listen(user, wake, signal) {
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/watch?${new URLSearchParams({ user })}`);
    let silence = setTimeout(end, silenceMs);
    function end() {
      clearTimeout(silence);
      signal.removeEventListener("abort", end);
      socket.onclose = null;
      socket.close();
      if (signal.aborted) resolve();
      else reject(new Error("no connection to the backend"));
    }
    signal.addEventListener("abort", end);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(silence);
      silence = setTimeout(end, silenceMs);
      if (data === "sync") wake();
    };
  });
}
