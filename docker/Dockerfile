# The build image needs Rust and a C compiler. The run image needs the same C library, or a newer one.
ARG BUILD_IMAGE=rust:1.95-slim-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/paratime --root /install

FROM ${RUN_IMAGE}
RUN install --directory --owner=10001 --group=10001 --mode=700 /data
COPY --from=build /install/bin/paratime /usr/local/bin/
USER 10001:10001
ENV PARATIME_LISTEN=0.0.0.0:8080 PARATIME_DATA=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=6s --start-period=30s CMD ["paratime", "health"]
ENTRYPOINT ["paratime"]
CMD ["serve"]
