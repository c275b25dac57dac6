import kernels_cases, sys, polyloom

sys.path.insert(0, "/work/wt/checks/bench/polybench")
import cases

workload = {}
for n, c in kernels_cases.CASES.items():
    workload["k_" + n] = lambda lp, c=c: lp.generate_code_v2(
        c.script(lp).copy(target=lp.OpenCLTarget())
    ).device_code()
for n, c in cases.CASES.items():
    workload["p_" + n] = lambda lp, c=c: lp.generate_code_v2(c.kernel()).device_code()
