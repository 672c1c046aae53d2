# From the repository's root:
#   docker build -f docker/Dockerfile -t herdgate .                     the image
#   docker build -f docker/Dockerfile --target package --output . .    the Debian package
ARG BASE=debian:bookworm-slim
# An image with /bin/micromamba, which installs GCC and CMake from conda-forge.
ARG MICROMAMBA=mambaorg/micromamba

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /herdgate
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY scripts/lib.sh scripts/toolchain.sh scripts/
RUN bash -ec 'source scripts/lib.sh; install_build_packages dpkg-dev file; micromamba clean --quiet --yes --force-pkgs-dirs'
COPY CMakeLists.txt CMakePresets.json ./
COPY cmake cmake
COPY src src
RUN bash -ec 'source scripts/lib.sh; ensure_gcc; build_herdgate'
COPY . .
RUN bash -ec 'source scripts/lib.sh; cpack --config build/release/CPackConfig.cmake -B /package'

# Copies herdgate's runtime files, with each Debian package's licence and its dpkg status for image scanners.
RUN set -eu; \
    install -D --strip build/release/herdgate /tree/usr/bin/herdgate; \
    install -D -m 644 docker/image.yaml /tree/etc/herdgate/herdgate.yaml; \
    install -D -m 644 -t /tree/usr/share/doc/herdgate packaging/third-party-licenses; \
    install -D -m 644 -t /tree/usr/share/common-licenses /usr/share/common-licenses/GPL-3; \
    libraries=$(ldd build/release/herdgate | grep -o '/[^ ]*'); \
    cp --parents --dereference $libraries /etc/ssl/certs/ca-certificates.crt /tree; \
    cp --parents --no-dereference /usr/lib/ssl/cert.pem /tree; \
    mkdir -p /tree/var/lib/dpkg/status.d; \
    for package in ca-certificates $(echo "$libraries" | sed 's|.*/|*/|' | xargs dpkg --search | cut -d: -f1); do \
      dpkg --status "$package" >"/tree/var/lib/dpkg/status.d/$package"; \
      install -D -m 644 "/usr/share/doc/$package/copyright" "/tree/usr/share/doc/$package/copyright"; \
    done; \
    cp /etc/os-release /tree/etc; \
    echo 'hosts: files dns' >/tree/etc/nsswitch.conf; \
    echo 'herdgate:x:65532:65532::/:/nonexistent' >/tree/etc/passwd; \
    echo 'herdgate:x:65532:' >/tree/etc/group

FROM scratch AS package
COPY --from=build /package/*.deb /

FROM scratch AS image
COPY --from=build /tree /
# The addresses are in that file, because HERDGATE_LISTEN and HERDGATE_ADMIN would override a mounted one.
ENV PATH=/usr/bin HERDGATE_CONFIG=/etc/herdgate/herdgate.yaml HERDGATE_DEFAULT_LISTEN=:8080
USER 65532:65532
EXPOSE 8080 9180
HEALTHCHECK --interval=10s --timeout=5s CMD ["/usr/bin/herdgate", "health"]
ENTRYPOINT ["/usr/bin/herdgate"]
