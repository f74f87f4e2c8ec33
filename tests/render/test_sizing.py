import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enclave_sdk import Cost, Enclave, EnclaveError, Pair, Profile, Resources, Service
from enclave_sdk.model.quantities import parse_quantity
from enclave_sdk.sizing import size, size_all

PROFILE = Profile(name="node", cpu="200m", memory="512Mi", per={"key": Cost(millicores=0.5, mebibytes=2)})


def node(keys=100, **resources):
    return Service(
        name="node", image="x", size=PROFILE, workload={"key": keys}, resources=Resources(**resources)
    )


def test_a_request_is_the_profile_plus_the_workload_and_has_no_limit():
    sized = size(node())
    assert (sized.requests, sized.limits) == ({"cpu": "250m", "memory": "712Mi"}, {})
    assert sized.reasons == {"cpu": "node 200m + 100 key x 0.5m", "memory": "node 512Mi + 100 key x 2Mi"}


def test_scale_applies_to_derived_figures_and_not_to_given_ones():
    sized = size(node(cpu=2), scale=0.25)
    assert sized.requests == {"cpu": "2", "memory": "178Mi"}
    assert "x scale 0.25" in sized.reasons["memory"]


def test_dedicated_cpus_make_limits_equal_requests():
    sized = size(node(dedicated_cpus=4, extended={"nvidia.com/gpu": 2}))
    assert sized.requests == sized.limits == {"cpu": "4", "memory": "712Mi", "nvidia.com/gpu": "2"}


@settings(derandomize=True)
@given(st.integers(0, 10**5), st.floats(0.001, 10), st.integers(1, 8000), st.integers(1, 8000))
def test_a_derived_request_is_positive_and_never_passes_a_limit(keys, scale, millis, megabytes):
    sized = size(node(keys, cpu_limit=f"{millis}m", memory_limit=f"{megabytes}M"), scale)
    for resource in ("cpu", "memory"):
        assert 0 < parse_quantity(sized.requests[resource]) <= parse_quantity(sized.limits[resource])


def sizes(**overrides):
    pair = Pair(name="p", members=[node(memory_limit="4Gi"), Service(name="b", image="x")], count=2)
    enclave = Enclave(name="e", pairs=[pair], overrides=overrides)
    return size_all(enclave, enclave.layout())


def test_an_exact_override_wins_over_a_wildcard_and_keeps_the_other_figures():
    found = sizes(**{"p-1-node": Resources(memory="3Gi"), "*-node": Resources(memory="2Gi", cpu=1)})
    assert found["p-0-node"].requests == {"cpu": "1", "memory": "2Gi"}
    assert (found["p-1-node"].requests, found["p-1-node"].limits) == (
        {"cpu": "1", "memory": "3Gi"},
        {"memory": "4Gi"},
    )
    assert found["p-0-b"].requests == {"cpu": "100m", "memory": "256Mi"}


def test_an_override_above_the_services_limit_is_refused():
    with pytest.raises(EnclaveError, match=r"overrides\.p-0-node: The request 8Gi is above the limit 4Gi"):
        sizes(**{"p-0-node": Resources(memory="8Gi")})
