import json, numpy as np, os

workload = {}


def mk(t):
    c = compile(t, "", "exec")

    def f(lp):
        ns = {"lp": lp, "np": np}
        exec(c, ns)
        lp.generate_code_v2(ns["knl"]).device_code()

    return f


R = json.load(open("/tmp/ck/new.json"))
for s, t in json.load(open("/tmp/ck/s.json")).items():
    if (
        R[s][0][:2] == "ok"
        and len(workload) < int(os.environ.get("NR", 200))
        and int(s) >= int(os.environ.get("FROM", 0))
    ):
        workload["s" + s] = mk(t)
