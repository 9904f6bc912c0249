import pytest

from pipelines.registry.promotion import Champion, gate


def champion(loss):
    return Champion("3", "same", lambda: loss)


@pytest.mark.parametrize(
    ("loss", "signature", "incumbent", "passed", "reason"),
    [
        (9.0, "same", None, True, "first champion"),
        (2.0, "same", champion(2.1), True, "beats version 3"),
        (2.0, "same", champion(2.0), True, "matches"),
        (2.2, "same", champion(2.1), False, "loses to version 3"),
        (3.1, "same", champion(4.0), False, "naive"),
        (1.0, "other", champion(2.1), False, "signature"),
    ],
)
def test_the_gate(loss, signature, incumbent, passed, reason):
    verdict = gate(loss, signature, naive_loss=3.0, champion=incumbent)
    assert verdict.passed == passed
    assert reason in verdict.description
