# The tests of tensors pass on the oldest PyTorch declared. The extension is abi3, so the one that
# `setup` has built serves this Python too.

oldest=$("$PYTHON" -c '
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]["torch"])')

conda_install "$WORK/oldest_torch" python=3.11 "pytorch=${oldest#torch>=}.0=cpu_generic*" \
    numpy ml_dtypes threadpoolctl mpmath pytest scipy

PYTHON=$WORK/oldest_torch/bin/python
# The tests would skip themselves if this failed.
"$PYTHON" -c 'import torch; print("PyTorch", torch.__version__)'
run_tests tests/libraries/test_torch*.py
run_tests tests/libraries/test_{input_kinds,second_derivatives}.py -k torch
