import os
import subprocess
import sys

import pyarrow.parquet

from tests.support import ROOT

ON_A_LOCAL_RAY = """
import ray, runpy, sys
ray.init(address="local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_writes_cutouts_and_a_table(folder):
    (folder / "broken.jpg").write_text("text")
    command = [sys.executable, "-c", ON_A_LOCAL_RAY, ROOT / "examples" / "ray_cutouts.py", ".", "out"]
    offline = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    subprocess.run(command, check=True, timeout=300, env=os.environ | offline)
    rows = {row["photo"]: row for row in pyarrow.parquet.read_table("out/results").to_pylist()}
    assert [path.name for path in (folder / "out" / "cutouts").iterdir()] == ["subject.jpg.png"]
    assert rows["subject.jpg"]["found"] and not rows["empty.jpg"]["found"]
    assert "not a JPEG" in rows["broken.jpg"]["error"]
