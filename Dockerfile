# The App alone: one static binary and the root certificates. Stations run on GitHub Actions, not here.
FROM rust:1.95-alpine AS build
# The C library's headers follow the base image.
# hadolint ignore=DL3018
RUN apk add --no-cache musl-dev
WORKDIR /src
COPY . .
# OWNER/REPOSITORY@COMMIT of this source, which the generated workflows name.
ARG BELTLINE_SOURCE
RUN cargo build --locked --release --no-default-features

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/LICENSE /LICENSE
COPY --from=build /src/target/release/beltline /beltline
USER 65532:65532
ENV BELTLINE_LISTEN=0.0.0.0:3000 BELTLINE_METRICS_LISTEN=0.0.0.0:9300 BELTLINE_LOG_FORMAT=json
EXPOSE 3000 9300
ENTRYPOINT ["/beltline"]
CMD ["serve"]
