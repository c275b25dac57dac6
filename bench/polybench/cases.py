"""Kernels of the PolyBench suite, written from their mathematical definitions, in float64."""

from dataclasses import dataclass

import numpy as np

import polyloom as lp

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Case:
    """`arrays` lists `name:extent,extent` in the order of the peers' parameters."""

    sizes: dict[str, int]
    arrays: str
    domains: str
    statements: str
    scratch: str = ""  # Arrays that only hold intermediate values.
    dominant_diagonal: str = ""  # An array that is divided by.

    def extents(self) -> dict[str, list[str]]:
        entries = (entry.split(":") for entry in self.arrays.split())
        return {name: extents.split(",") for name, extents in entries}

    def random_arrays(self) -> Arrays:
        rng = np.random.default_rng(0)
        arrays = {
            name: rng.random([self.sizes[extent] for extent in extents])
            for name, extents in self.extents().items()
        }
        if self.dominant_diagonal:
            np.fill_diagonal(arrays[self.dominant_diagonal], self.sizes["n"])
        return arrays

    def arguments(self, arrays: Arrays) -> Arrays:
        return {name: array for name, array in arrays.items() if name not in self.scratch.split()}

    def kernel(self) -> lp.TranslationUnit:
        declared = [
            lp.TemporaryVariable(name, np.float64, shape=",".join(extents))
            if name in self.scratch.split()
            else lp.GlobalArg(name, np.float64, shape=",".join(extents))
            for name, extents in self.extents().items()
        ]
        return lp.make_kernel(
            self.domains.split(";"),
            self.statements,
            [*declared, ...],
            target=lp.ExecutableCTarget(),
            seq_dependencies=True,
        )


def _heat(new: str, old: str) -> str:
    centre = f"{old}[i,j,k]"
    neighbours = [("i+1,j,k", "i-1,j,k"), ("i,j+1,k", "i,j-1,k"), ("i,j,k+1", "i,j,k-1")]
    terms = [f"0.125*({old}[{up}] - 2*{centre} + {old}[{down}])" for up, down in neighbours]
    return f"{new}[i,j,k] = {' + '.join(terms)} + {centre}"


CASES = {
    "gemm": Case(
        {"m": 700, "n": 750, "p": 800},
        "a:m,p b:p,n c:m,n",
        "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<p}",
        "c[i,j] = 1.2*c[i,j] + 1.5*sum(k, a[i,k]*b[k,j])",
    ),
    "mm2": Case(
        {"m": 450, "n": 500, "p": 550, "q": 600},
        "a:m,p b:p,n c:n,q d:m,q ab:m,n",
        "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<p}; {[r,s,t]: 0<=r<m and 0<=s<q and 0<=t<n}",
        """
        ab[i,j] = 1.5*sum(k, a[i,k]*b[k,j])
        d[r,s] = 1.2*d[r,s] + sum(t, ab[r,t]*c[t,s])
        """,
        scratch="ab",
    ),
    "mm3": Case(
        {"m": 400, "n": 450, "p": 500, "q": 550},
        "a:m,p b:p,n c:n,p d:p,q g:m,q ab:m,n cd:n,q",
        "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<p}; {[r,s,t]: 0<=r<n and 0<=s<q and 0<=t<p};"
        "{[u,v,w]: 0<=u<m and 0<=v<q and 0<=w<n}",
        """
        ab[i,j] = sum(k, a[i,k]*b[k,j])
        cd[r,s] = sum(t, c[r,t]*d[t,s])
        g[u,v] = sum(w, ab[u,w]*cd[w,v])
        """,
        scratch="ab cd",
    ),
    "atax": Case(
        {"m": 3800, "n": 4200},
        "a:m,n x:n y:n ax:m",
        "{[i,j]: 0<=i<m and 0<=j<n}; {[r,s]: 0<=r<m and 0<=s<n}",
        """
        ax[i] = sum(j, a[i,j]*x[j])
        y[s] = sum(r, a[r,s]*ax[r])
        """,
        scratch="ax",
    ),
    "bicg": Case(
        {"m": 3800, "n": 4200},
        "a:m,n x:n y:m ax:m ya:n",
        "{[i,j]: 0<=i<m and 0<=j<n}; {[r,s]: 0<=r<m and 0<=s<n}",
        """
        ax[i] = sum(j, a[i,j]*x[j])
        ya[s] = sum(r, y[r]*a[r,s])
        """,
    ),
    "mvt": Case(
        {"n": 4000},
        "a:n,n u:n v:n x:n y:n",
        "{[i,j]: 0<=i,j<n}; {[r,s]: 0<=r,s<n}",
        """
        x[i] = x[i] + sum(j, a[i,j]*u[j])
        y[r] = y[r] + sum(s, a[s,r]*v[s])
        """,
    ),
    "gesummv": Case(
        {"n": 2800},
        "a:n,n b:n,n x:n y:n",
        "{[i,j]: 0<=i,j<n}",
        "y[i] = 1.5*sum(j, a[i,j]*x[j]) + 1.2*sum(j, b[i,j]*x[j])",
    ),
    "gemver": Case(
        {"n": 4000},
        "a:n,n u1:n v1:n u2:n v2:n y:n z:n x:n w:n",
        "{[i,j]: 0<=i,j<n}; {[r,s]: 0<=r,s<n}; {[k,l]: 0<=k,l<n}",
        """
        a[i,j] = a[i,j] + u1[i]*v1[j] + u2[i]*v2[j]
        x[r] = x[r] + 1.2*sum(s, a[s,r]*y[s]) + z[r]
        w[k] = w[k] + 1.5*sum(l, a[k,l]*x[l])
        """,
    ),
    "doitgen": Case(
        {"m": 140, "n": 150, "p": 160},
        "a:m,n,p c:p,p row:p",
        "{[r,q,i,j,s]: 0<=r<m and 0<=q<n and 0<=i,j,s<p}",
        """
        for r, q
            row[i] = sum(s, a[r,q,s]*c[s,i])
            a[r,q,j] = row[j]
        end
        """,
        scratch="row",
    ),
    "syrk": Case(
        {"n": 900, "p": 700},
        "a:n,p c:n,n",
        "{[i,j,k]: 0<=j<=i<n and 0<=k<p}",
        "c[i,j] = 1.2*c[i,j] + 1.5*sum(k, a[i,k]*a[j,k])",
    ),
    "syr2k": Case(
        {"n": 700, "p": 600},
        "a:n,p b:n,p c:n,n",
        "{[i,j,k]: 0<=j<=i<n and 0<=k<p}",
        "c[i,j] = 1.2*c[i,j] + 1.5*sum(k, a[j,k]*b[i,k] + b[j,k]*a[i,k])",
    ),
    "trmm": Case(
        {"m": 700, "n": 800},
        "a:m,m b:m,n",
        "{[i,j]: 0<=i<m and 0<=j<n}; {[k]: i<k<m}",
        "b[i,j] = 1.5*(b[i,j] + sum(k, a[k,i]*b[k,j]))",
    ),
    "covariance": Case(
        {"m": 700, "n": 800},
        "data:n,m cov:m,m mean:m",
        "{[r,s]: 0<=r<n and 0<=s<m}; {[u,v]: 0<=u<n and 0<=v<m}; {[i,j,k]: 0<=i<=j<m and 0<=k<n};"
        "{[x,y]: 0<=y<x<m}",
        """
        mean[s] = sum(r, data[r,s])/n
        data[u,v] = data[u,v] - mean[v]
        cov[i,j] = sum(k, data[k,i]*data[k,j])/(n - 1)
        cov[x,y] = cov[y,x]
        """,
        scratch="mean",
    ),
    "jacobi_2d": Case(
        {"n": 1300, "steps": 20},
        "a:n,n b:n,n",
        "{[t]: 0<=t<steps}; {[i,j]: 1<=i,j<n-1}; {[r,s]: 1<=r,s<n-1}",
        """
        for t
            b[i,j] = 0.2*(a[i,j] + a[i,j-1] + a[i,j+1] + a[i+1,j] + a[i-1,j])
            a[r,s] = 0.2*(b[r,s] + b[r,s-1] + b[r,s+1] + b[r+1,s] + b[r-1,s])
        end
        """,
    ),
    "heat_3d": Case(
        {"n": 120, "steps": 20},
        "a:n,n,n b:n,n,n",
        "{[t]: 0<=t<steps}; {[i,j,k]: 1<=i,j,k<n-1}; {[u,v,w]: 1<=u,v,w<n-1}",
        f"""
        for t
            {_heat("b", "a")}
            {_heat("a", "b").translate(str.maketrans("ijk", "uvw"))}
        end
        """,
    ),
    "fdtd_2d": Case(
        {"m": 1000, "n": 1200, "steps": 20},
        "ex:m,n ey:m,n hz:m,n source:steps",
        "{[t]: 0<=t<steps}; {[k]: 0<=k<n}; {[i,j]: 1<=i<m and 0<=j<n};"
        "{[r,s]: 0<=r<m and 1<=s<n}; {[u,v]: 0<=u<m-1 and 0<=v<n-1}",
        """
        for t
            ey[0,k] = source[t]
            ey[i,j] = ey[i,j] - 0.5*(hz[i,j] - hz[i-1,j])
            ex[r,s] = ex[r,s] - 0.5*(hz[r,s] - hz[r,s-1])
            hz[u,v] = hz[u,v] - 0.7*(ex[u,v+1] - ex[u,v] + ey[u+1,v] - ey[u,v])
        end
        """,
    ),
    "seidel_2d": Case(
        {"n": 1000, "steps": 10},
        "a:n,n",
        "{[t,i,j]: 0<=t<steps and 1<=i,j<n-1}",
        r"""
        for t, i, j
            a[i,j] = (a[i-1,j-1] + a[i-1,j] + a[i-1,j+1] + a[i,j-1] + a[i,j] + a[i,j+1] \
                + a[i+1,j-1] + a[i+1,j] + a[i+1,j+1])/9
        end
        """,
    ),
    "trisolv": Case(
        {"n": 4000},
        "a:n,n b:n x:n",
        "{[i]: 0<=i<n}; {[j]: 0<=j<i}",
        "x[i] = (b[i] - sum(j, a[i,j]*x[j]))/a[i,i]",
        dominant_diagonal="a",
    ),
    "lu": Case(
        {"n": 700},
        "a:n,n",
        "{[k]: 0<=k<n}; {[r]: k<r<n}; {[i,j]: k<i,j<n}",
        """
        for k
            a[r,k] = a[r,k]/a[k,k]
            a[i,j] = a[i,j] - a[i,k]*a[k,j]
        end
        """,
        dominant_diagonal="a",
    ),
    "floyd_warshall": Case(
        {"n": 500},
        "a:n,n",
        "{[k,i,j]: 0<=k,i,j<n}",
        """
        for k, i, j
            a[i,j] = min(a[i,j], a[i,k] + a[k,j])
        end
        """,
    ),
}
