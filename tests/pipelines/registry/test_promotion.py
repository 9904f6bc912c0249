import pytest

from pipelines.registry.promotion import Champion, gate


def champion(loss, is_replaceable=True, **marks):
    return Champion("3", is_replaceable, lambda: loss, **marks)


@pytest.mark.parametrize(
    ("loss", "incumbent", "passed", "reason"),
    [
        (9.0, None, True, "first champion"),
        (2.0, champion(2.1), True, "beats version 3"),
        (2.0, champion(2.0), True, "matches"),
        (2.2, champion(2.1), False, "loses to version 3"),
        (2.2, champion(float("inf")), True, "version 3 cannot be rerun"),
        (3.1, champion(4.0), False, "naive"),
        (1.0, champion(2.1, False), False, "signature"),
        (1.0, champion(2.1, is_pinned=True), False, "rollback to version 3 holds"),
        (9.0, champion(2.1, is_pinned=True, learned_from_erased=True), True, "erased"),
    ],
)
def test_the_gate(loss, incumbent, passed, reason):
    verdict = gate(loss, naive_loss=3.0, champion=incumbent)
    assert verdict.passed == passed
    assert reason in verdict.description
