# The image that deploy/ runs: docker build -t kubectl-usercluster .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION
# The plugin needs this directory at start, and cannot make it on a read-only root.
RUN mkdir -p /rootfs/tmp/kubebuilder-envtest && chmod 1777 /rootfs/tmp

FROM scratch
COPY --from=build /rootfs /
# For clusters whose API server has a certificate from a public CA.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/kubectl-usercluster /src/LICENSE /
USER 65532:65532
ENTRYPOINT ["/kubectl-usercluster"]
