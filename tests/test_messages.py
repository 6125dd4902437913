"""Messages that mention options, as Python and the command spell them."""

import ast
import pickle
from pathlib import Path

import pytest

import bgms
from bgms.cli.messages import with_flags
from bgms.data.mentions import worded
from bgms.errors import warn
from bgms.jobs.failures import message_of
from bgms.messages import Message, Option
from bgms.terminal import quoted


@pytest.mark.parametrize(
    ("option", "python", "command"),
    [
        (Option("iter"), "iter", "--iter"),
        (Option("groups", ...), "groups=", "--group"),
        (Option("delta", 0), "delta=0", "--delta 0"),
        (Option("standardize", False), "standardize=False", "--no-standardize"),
        (Option("na_action", "impute"), 'na_action="impute"', "--na-action impute"),
        (Option("levels", [...]), "levels=[...]", "--levels LOW,...,HIGH"),
        (
            Option("levels", [1, 0], "a,b"),
            "levels={'a,b': [1, 0]}",
            "--levels " + quoted('"a,b"=1,0'),
        ),
        (
            Option("variable_type", "ordinal", 0, alternative="continuous"),
            'variable_type={0: "ordinal"} or "continuous"',
            "--variable-type 0=ordinal (or continuous)",
        ),
        (Option("exclude", python="columns="), "columns=", "--exclude"),
        (
            Option("exclude", ["a b", "c"], python="drop()"),
            "drop()",
            f"--exclude {quoted('a b,c')}",
        ),
    ],
)
def test_a_mention_has_two_spellings_that_survive_pickling(option, python, command):
    message = Message("Use ", Message(option), ".")
    for copy in message, pickle.loads(pickle.dumps(message)):
        assert copy == f"Use {python}."
        assert copy.parts == ("Use ", option, ".")
        assert with_flags(copy) == f"Use {command}."


def test_plain_text_is_printed_as_it_is():
    assert with_flags("iter must suit levels=.") == "iter must suit levels=."


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [
        ("iter", "iterations, max_iter, --iter, iter"),
        ("seed", "iterations, max_iter, iter, iter"),
        (None, "iterations, max_iter, iter, iter"),
    ],
)
def test_around_marks_the_first_whole_word(keyword, expected):
    assert with_flags(Message.around("iterations, max_iter, iter, iter", keyword)) == expected


def test_errors_keep_their_mentions_when_pickled():
    problem = Message("Set ", Option("seed"), ".")
    errors = pickle.loads(pickle.dumps([ValueError(problem), bgms.DataError("No.", problem)]))
    assert [str(error) for error in errors] == ["Set seed.", "No.\n\nSet seed."]
    assert [with_flags(message_of(e)) for e in errors] == ["Set --seed.", "No.\n\nSet --seed."]


def test_an_error_of_the_core_names_its_flag():
    with pytest.raises(ValueError, match=r"^target_accept must") as caught:
        bgms.bgm(bgms.datasets.anes96(), target_accept=1.5)
    assert with_flags(message_of(caught.value)).startswith("--target-accept must")


def test_a_warning_keeps_its_mentions_and_escapes_controls():
    option = Option("levels", ["\x1b"], "\x07")
    with pytest.warns(bgms.DataWarning) as caught:
        warn(Message("\x1b\n", option), bgms.DataWarning)
    assert str(caught[0].message) == "\\x1b\n" + r"""levels={'\x07': ["\x1b"]}"""
    assert option in caught[0].message.args[0].parts


def test_every_template_names_known_mentions_and_uses_its_values():
    calls = [
        node
        for file in Path(bgms.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "worded"
    ]
    assert calls
    for template, *values in (call.args for call in calls):
        assert worded(ast.literal_eval(template), *"§" * len(values)).count("§") == len(values)
