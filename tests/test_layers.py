"""The check of imports finds each kind of fault."""

import pytest

from scripts.check_layers import crate_faults, model_faults, package_faults


@pytest.mark.parametrize(
    ("file", "code", "is_fault"),
    [
        ("mcmc/chain.rs", "use crate::model::Model; use super::Run;", False),
        (
            "model.rs",
            "/// See [`crate::mcmc`].\n#[cfg(test)]\nmod tests { use crate::mcmc; }",
            False,
        ),
        ("model.rs", "use crate::mcmc::Run;", True),
        ("model.rs", "use super::mcmc::Run;", True),
        ("model.rs", "use crate::{Fit, Plan};", True),
        ("mcmc/chain.rs", "use crate::model::ggm::Ggm;", True),
    ],
)
def test_the_crate(file, code, is_fault, tmp_path):
    (tmp_path / "mcmc").mkdir()
    (tmp_path / "lib.rs").write_text("pub mod model;\nmod mcmc;\n")
    (tmp_path / file).write_text(code)
    assert any(crate_faults(tmp_path)) == is_fault


@pytest.mark.parametrize(
    ("code", "is_fault"),
    [("from bgms import _core", False), ("from a import _b", True), ("import a._b", True)],
)
def test_the_package(code, is_fault, tmp_path):
    (tmp_path / "module.py").write_text(code)
    assert any(package_faults(tmp_path)) == is_fault


@pytest.mark.parametrize(
    ("file", "code", "is_fault"),
    [
        ("python/bgms/temporal/fit.py", "TemporalFit", False),
        ("python/bgms/loading.py", "TemporalFit, Comparison", False),
        ("python/bgms/data/repeats.py", "'Use bgms.bgm_temporal.'", False),
        ("python/bgms/results/edges.py", 'network.name == "temporal"', True),
        ("python/bgms/temporal/fit.py", "Comparison", True),
        ("crates/bgms/src/fit/plan.rs", "TemporalPlan", True),
    ],
)
def test_a_model_is_named_only_in_its_own_places(file, code, is_fault, tmp_path):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(code)
    assert any(model_faults(tmp_path)) == is_fault
