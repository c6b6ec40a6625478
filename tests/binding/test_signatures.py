"""An operator is written in C, and behaves as the Python function that declares it would."""

import inspect
import pickle
import typing

import pytest

import ascend_ops
from ascend_ops._core.builtin import internal
from tests.support.catalogue import OPERATORS

each_operator = pytest.mark.parametrize("operator", OPERATORS)


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))[1:-1]


def test_the_catalogue_has_every_operator():
    exports = {name: getattr(ascend_ops, name) for name in ascend_ops.__all__}
    kind = type(ascend_ops.kl_div)
    assert {name for name, each in exports.items() if type(each) is kind} == OPERATORS.keys()


@each_operator
def test_names_order_and_defaults_are_fixed(operator):
    assert parameters_of(getattr(ascend_ops, operator)) == OPERATORS[operator].parameters


def test_so_are_those_of_compare_logits():
    expected = "logits, target_logits, labels=None, *, ignore_index=-100, axis=-1, where=None"
    assert parameters_of(ascend_ops.compare_logits) == expected


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((0.5,), {}, "missing 1 required positional argument: 'target'"),
        ((0.5, 0.5, "sum", False, None), {}, "takes from 2 to 4 positional arguments but 5"),
        ((0.5, 0.5), {"x": 0.5}, "multiple values for argument 'x'"),
        ((0.5, 0.5), {"mask": True}, "unexpected keyword argument 'mask'"),
        ((0.5, 0.5), dict.fromkeys("abcdefghijklmnop"), "unexpected keyword argument 'a'"),
    ],
)
def test_a_call_that_misses_the_signature_gets_the_usual_error(arguments, keywords, message):
    with pytest.raises(TypeError, match=message):
        ascend_ops.kl_div(*arguments, **keywords)


def test_keywords_bind_by_name():
    built_at_run_time = "".join(["reduc", "tion"])
    assert ascend_ops.kl_div(target=[1, 1], x=[-1, -2], **{built_at_run_time: "sum"}) == 3
    with pytest.raises(TypeError, match="positional-only"):
        ascend_ops.ndtri(p=0.5)


@each_operator
def test_operators_pickle_by_name(operator):
    function = getattr(ascend_ops, operator)
    assert pickle.loads(pickle.dumps(function)) is function


@each_operator
def test_operators_keep_their_annotations(operator):
    function = getattr(ascend_ops, operator)
    assert [*typing.get_type_hints(function)] == [*inspect.signature(function).parameters, "return"]


@pytest.mark.parametrize(
    "definition", [lambda p, *, out=None, dtype=None: 0, lambda q, dtype, out: 0, lambda p: 0]
)
def test_a_definition_that_differs_from_the_description_is_refused(definition):
    definition.__name__ = "ndtri"
    with pytest.raises(TypeError, match="ndtri has the parameters"):
        internal(definition)


def test_a_required_keyword_is_asked_for():
    def ndtri(p, /, *, dtype, out=None): ...

    with pytest.raises(TypeError, match="required keyword-only argument: 'dtype'"):
        internal(ndtri)(0.5)
    assert internal(ndtri)(0.5, dtype="f2") == 0
