"""Run the first Python example of a Markdown file as a doctest, on the installed package."""

import doctest
import re
import sys
from pathlib import Path

path = Path(sys.argv[1])
example = re.findall(r"```py\w*\n(.*?)```", path.read_text(), re.DOTALL)[0]
test = doctest.DocTestParser().get_doctest(example, {}, path.name, str(path), 0)
failed, attempted = doctest.DocTestRunner().run(test)
print(f"{path.name}: {attempted - failed} of {attempted} statements agree, under {sys.prefix}")
sys.exit(failed > 0 or attempted == 0)
