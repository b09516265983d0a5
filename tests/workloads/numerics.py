"""A NumPy and SciPy job that passes through BLAS, LAPACK, Fortran, C++, Cython and callbacks. Prints its results."""
import numpy
from scipy import fft, integrate, linalg, ndimage, optimize, sparse, spatial
from scipy.sparse.linalg import spsolve

random = numpy.random.default_rng(1)
matrix = random.normal(size=(400, 400))


def multiply():
    return sum((matrix @ matrix).trace() for _ in range(20))


def decompose():
    spectra = linalg.svd(matrix)[1].sum() + linalg.eigvalsh(matrix + matrix.T).max()
    return spectra + linalg.solve(matrix, matrix[0]).sum()


def transform():
    return sum(abs(fft.fft2(matrix)).mean() + ndimage.gaussian_filter(matrix, 3).max() for _ in range(5))


def call_back():
    times = numpy.linspace(0, 300, 3000)
    path = integrate.odeint(lambda y, _: [y[1], 3 * (1 - y[0] ** 2) * y[1] - y[0]], [2, 0], times)
    return path.max() + optimize.minimize(optimize.rosen, numpy.zeros(40), method="L-BFGS-B").fun


def search():
    points = random.random((20000, 3))
    return spatial.cKDTree(points).query(points, 4)[0].sum() + numpy.sort(random.random(400000))[200000]


def solve_sparse():
    grid = sparse.diags([-1, -1, 4, -1, -1], [-120, -1, 0, 1, 120], shape=(14400, 14400), format="csc")
    return spsolve(grid, numpy.ones(14400)).sum()


for step in multiply, decompose, transform, call_back, search, solve_sparse:
    print("%s %.8g" % (step.__name__, step()))
