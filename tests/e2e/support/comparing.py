"""Runs `offload-linkd compare`."""

import json
import shlex

from .linkers import run_link


def either(under_stock, under_ours):
    """One command that runs the first under the stock tools, and the second under ours."""
    return ["sh", "-c", f'if [ "$OFFLOAD_LINKD_DISABLE" = on ]; then {shlex.join(under_stock)}; '
                        f"else {shlex.join(under_ours)}; fi"]


def compare(ours, output, command, *options, **settings):
    return run_link([ours.daemon.executable, "compare", *options, "--", *command], output,
                    ours.daemon.environment(**settings), check=False)


def report_of(ours, output, command, passes=True, **settings):
    done = compare(ours, output, command, "--json", **settings)
    assert done.returncode == (0 if passes else 1) and done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert (report["passed"], report["output"]) == (passes, str(output))
    return report
