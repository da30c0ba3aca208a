# Stands in for python:3.11-slim-bookworm where no image can be pulled. The lab makes rootfs.tar.
FROM scratch
ADD rootfs.tar /
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
