import errno
import gzip
import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evo.core.errors import InputError
from evo.core.fit_options import FitOptions
from evo.execution.records import pack, unpack
from evo.execution.store import Store
from evo.execution.task import task_key

KEY = task_key("a task")


def test_a_record_outlives_its_store_and_opens_with_standard_tools(tmp_path):
    with Store(tmp_path) as store:
        store.put(KEY, {"scores": np.array([0.1, 1e-300]), "name": "Δ"})
    expected = {"scores": [0.1, 1e-300], "name": "Δ"}
    assert Store(tmp_path).get(KEY) == expected
    (path,) = tmp_path.rglob("*.json.gz")
    stored = json.loads(gzip.decompress(path.read_bytes()))
    assert stored == {"format_version": 1, "key": KEY, "content": expected}


@given(st.lists(st.floats() | st.integers() | st.text()))
def test_values_come_back_exactly(values):
    assert repr(unpack(KEY, pack(KEY, {"values": values}))["values"]) == repr(values)


@given(st.data())
def test_a_cut_or_altered_record_is_never_misread(data):
    record = {"scores": list(range(50))}
    packed = bytearray(pack(KEY, record))
    place = data.draw(st.integers(0, len(packed) - 1))
    assert unpack(KEY, bytes(packed[:place])) is None
    packed[place] ^= data.draw(st.integers(1, 255))
    assert unpack(KEY, bytes(packed)) in (None, record)


def test_a_record_under_another_name_is_absent():
    store = Store()
    store.put(KEY, pack(task_key("another"), {}))
    assert KEY not in store


def test_a_second_run_cannot_enter_the_folder(tmp_path):
    with Store(tmp_path), pytest.raises(InputError, match="another run"), Store(tmp_path):
        pass
    with Store(tmp_path):
        assert Store(tmp_path).in_use()
    assert not Store(tmp_path).in_use()


def test_a_full_disk_leaves_the_old_record(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    store = Store(tmp_path)
    store.put(KEY, {"version": "old"})
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(InputError, match=r"No space left.*same command"):
        store.put(KEY, {"version": "new"})
    assert store.get(KEY) == {"version": "old"}
    assert not list(tmp_path.rglob("*.tmp"))


def test_keys_follow_content_and_not_order():
    assert task_key({"a": 1, "b": 2}) == task_key({"b": 2, "a": 1})
    rows = np.arange(5000)
    changed = np.where(rows == 2500, 0, rows)  # their reprs are equal
    parts = [("ab", "c"), ("a", "bc"), (rows,), (changed,)]
    parts += [(FitOptions(),), (FitOptions(max_markers=3),)]
    assert len({task_key(*each) for each in parts}) == len(parts)
    with pytest.raises(TypeError):
        task_key(object())
