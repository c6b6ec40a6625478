import pytest

from tests.support.references import skip_unless_long_double_is_wider_than


@pytest.fixture(autouse=True)
def _a_reference_that_can_judge(request):
    parameters = getattr(request.node, "callspec", None)
    if parameters and "dtype" in parameters.params:
        skip_unless_long_double_is_wider_than(parameters.params["dtype"])
