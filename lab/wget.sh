#!/bin/sh
# The wget of the lab's images. Debian builds busybox without wget's timeout, and crashes on `-T`,
# which the official image has. Here it bounds the whole transfer instead of each read.
seconds=900
for argument; do
    shift
    if [ "$seconds" = next ]; then seconds=$argument; continue; fi
    case $argument in
        -T | --timeout) seconds=next ;;
        -[cqS]T) seconds=next; set -- "$@" "${argument%T}" ;;
        -T*) seconds=${argument#-T} ;;
        --timeout=*) seconds=${argument#*=} ;;
        *) set -- "$@" "$argument" ;;
    esac
done
exec timeout "$seconds" busybox wget "$@"
