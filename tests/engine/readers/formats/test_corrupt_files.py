"""A truncated or corrupted run gives either a valid chain or a one-line error."""

import random

import numpy as np
import pytest

from posterm.engine.errors import PostermError

TEXT_FORMATS = [
    "cobaya",
    "montepython",
    "cosmosis",
    "cmdstan",
    "jags_coda",
    "ultranest",
    "gambit_ascii",
]
OTHER_FORMATS = [
    "emcee",
    "arviz",
    "gambit_hdf5",
    "nautilus",
    "bilby_json",
    "bilby_hdf5",
    "npy",
    "npz",
]
TRIAL_COUNT = 20


def stack_columns(chain):
    return np.stack([chain.column(variable) for variable in chain.variables], axis=1)


def read_mutated_runs(runs, path, seed, mutate):
    """Yield (file, chain, rows) for each trial that is readable after `mutate` changes a file."""
    rng = random.Random(seed)
    files = sorted(file for file in runs.directory.rglob("*") if file.is_file())
    for _ in range(TRIAL_COUNT):
        file = rng.choice(files)
        original = file.read_bytes()
        file.write_bytes(mutate(original, rng))
        try:
            chain = runs.read_chain(path)
            rows = stack_columns(chain)
        except PostermError as error:
            message = str(error)
        else:
            message = "".join(chain.notes)
            yield file, chain, rows
        assert "\n" not in message
        file.write_bytes(original)


def truncate_bytes(data, rng):
    return data[: rng.randrange(len(data))]


def corrupt_bytes(data, rng):
    start = rng.randrange(len(data))
    garbage = rng.choice([b"\0" * 12, b"*" * 6, b"\n", b"[{", b"9" * 12, rng.randbytes(3)])
    return data[:start] + garbage + data[start + len(garbage) :]


@pytest.mark.parametrize("format_name", TEXT_FORMATS + OTHER_FORMATS)
def test_truncated_file_gives_row_subset_or_error(runs, format_name):
    reference = runs.read_chain(path := runs.writers[format_name]())
    reference_rows = {row.tobytes() for row in stack_columns(reference)}
    for file, chain, rows in read_mutated_runs(runs, path, format_name, truncate_bytes):
        if chain.format == reference.format and chain.chi2 is not None:
            assert set(chain.chi2) <= set(reference.chi2), file
        if chain.variables == reference.variables:
            assert {row.tobytes() for row in rows} <= reference_rows, file


@pytest.mark.parametrize("format_name", TEXT_FORMATS + OTHER_FORMATS)
def test_corrupted_file_gives_valid_chain_or_error(runs, format_name):
    path = runs.writers[format_name]()
    for _, chain, rows in read_mutated_runs(runs, path, format_name, corrupt_bytes):
        assert len(rows) == chain.row_count
        assert chain.weights is None or chain.weights.sum() == pytest.approx(1)
        assert chain.chi2 is None or not np.isnan(chain.chi2).any()
