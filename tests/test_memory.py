import psutil
import pytest

from scalenet import memory


@pytest.mark.parametrize("unlimited", ["max\n", f"{2**63 - 4096}\n"])
def test_a_container_without_a_limit_has_the_machines_memory(tmp_path, monkeypatch, unlimited):
    (tmp_path / "limit").write_text(unlimited)
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "absent", tmp_path / "limit"])
    assert memory.capacity_bytes() == psutil.virtual_memory().total


def test_a_containers_limit_counts_less_what_the_process_holds(tmp_path, monkeypatch):
    limit = psutil.Process().memory_info().rss
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "limit"])
    assert memory.capacity_bytes() == limit
    assert 0 <= memory.available_bytes() < limit
