"""Pod Security. As with a quota, the workload is accepted, and then no pod appears."""

from collections.abc import Iterator

from enclave_sdk.model.labels import Manifest
from enclave_sdk.placement.namespace import containers_of

ENFORCE = "pod-security.kubernetes.io/enforce"

_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_SYSCTLS = {
    *("kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start"),
    *("net.ipv4.ping_group_range", "net.ipv4.ip_local_reserved_ports"),
    *(f"net.ipv4.tcp_{name}" for name in ("syncookies", "fin_timeout", "rmem", "wmem")),
    *(f"net.ipv4.tcp_keepalive_{name}" for name in ("time", "intvl", "probes")),
}
_SELINUX_TYPES = {"", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"}
_VOLUME_FIELDS = {
    *("name", "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}


def violations(level: str | None, spec: Manifest) -> list[str]:
    """What the level forbids of all that the pod does."""
    if level in (None, "privileged"):
        return []
    return list(dict.fromkeys([*_baseline(spec), *(() if level == "baseline" else _restricted(spec))]))


def _context(owner: Manifest) -> Manifest:
    return owner.get("securityContext") or {}


def _baseline(spec: Manifest) -> Iterator[str]:
    yield from (field for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field))
    if any("hostPath" in volume for volume in spec.get("volumes") or ()):
        yield "a hostPath volume"
    yield from (
        f"the sysctl {s['name']}" for s in _context(spec).get("sysctls") or () if s["name"] not in _SYSCTLS
    )
    for owner in (spec, *containers_of(spec)):
        context = _context(owner)
        if context.get("privileged"):
            yield "a privileged container"
        if context.get("procMount", "Default") != "Default":
            yield "an unmasked /proc"
        for profile in ("seccompProfile", "appArmorProfile"):
            if context.get(profile, {}).get("type") == "Unconfined":
                yield f"an unconfined {profile}"
        selinux = context.get("seLinuxOptions") or {}
        if selinux.get("user") or selinux.get("role") or selinux.get("type", "") not in _SELINUX_TYPES:
            yield "these seLinuxOptions"
        yield from (f"the capability {name}" for name in _added(context) if name not in _CAPABILITIES)
        if any(port.get("hostPort") for port in owner.get("ports") or ()):
            yield "a host port"
        probes = [owner.get(f"{kind}Probe") or {} for kind in ("liveness", "readiness", "startup")]
        for handler in (*probes, *(owner.get("lifecycle") or {}).values()):
            if any(handler.get(action, {}).get("host") for action in ("httpGet", "tcpSocket")):
                yield "a host in a probe or hook"


def _restricted(spec: Manifest) -> Iterator[str]:
    for volume in spec.get("volumes") or ():
        yield from (f"a {kind} volume" for kind in volume.keys() - _VOLUME_FIELDS)
    shared = _context(spec)
    for container in containers_of(spec):
        own = _context(container)
        context = shared | own
        if 0 in (own.get("runAsUser"), shared.get("runAsUser")):
            yield "running as root (user=0)"
            continue
        if not context.get("runAsNonRoot") or shared.get("runAsNonRoot") is False:
            yield "leaving out runAsNonRoot"
        if own.get("allowPrivilegeEscalation") is not False:
            yield "privilege escalation"
        if "ALL" not in (own.get("capabilities", {}).get("drop") or ()):
            yield "keeping capabilities"
        yield from (f"the capability {name}" for name in _added(own) if name != "NET_BIND_SERVICE")
        if "seccompProfile" not in context:
            yield "leaving out a seccompProfile"


def _added(context: Manifest) -> list[str]:
    return context.get("capabilities", {}).get("add") or []
