# docs/operations.md says how to run this image.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH sh deploy/build.sh /out/seqd "$VERSION"
RUN mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/seqd /usr/local/bin/seqd
# A new named volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
VOLUME /data

# An empty volume may be a lost one, and starting afresh on it would repeat IDs. As a variable,
# the refusal also holds when the command is replaced by "serve" with other flags.
ENV SEQD_IF_EMPTY=refuse
ENV SEQD_DATA_DIR=/data
ENV SEQD_GRPC=:7400 SEQD_HTTP=:7401 SEQD_RESP=:7402
EXPOSE 7400 7401 7402

ENTRYPOINT ["seqd"]
CMD ["serve"]
