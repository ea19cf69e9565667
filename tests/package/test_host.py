"""scull inside a program that has its own protobuf messages, glog and gflags."""

from pathlib import Path

from package.consumer import PROJECTS, build_against, call, needed_by


def test_host_keeps_its_messages_logs_and_flags(prefix, model):
    hosts = build_against(prefix, PROJECTS / "host")
    results = "ops: 1, fields: 1\nmeasures: 9\nrefused a damaged model\n"
    Path("logs").mkdir()

    # glog has a flag log_dir too, so no one program can have both.
    assert not any("glog" in name for name in needed_by(hosts / "with_static_glog"))
    assert call(hosts / "with_static_glog", "--log_dir=logs", model) == results
    assert "the host is running" in Path("logs/with_static_glog.INFO").read_text()
    assert call(hosts / "with_own_flag", "--log_dir=logs", model) == "log_dir is logs\n" + results
