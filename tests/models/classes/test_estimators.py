import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from inspector_models.estimators import manifold
from inspector_models.estimators.bilinear import BilinearSVM
from inspector_models.estimators.lenet import LENet
from inspector_models.estimators.lpp import LocalityPreservingProjection, neighbour_weights
from inspector_models.estimators.manifold import ManifoldKMeans
from inspector_models.estimators.smm import SupportMatrixMachine
from tests.support.classes import cluster_accuracy, surfaces


@parametrize_with_checks(
    [LocalityPreservingProjection(), SupportMatrixMachine(), BilinearSVM(n_rounds=1), ManifoldKMeans()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def low_rank_problem(count=40, shape=(4, 3)):
    random = np.random.default_rng(0)
    matrices = random.normal(0.5, 1, (count, *shape))
    scores = np.tensordot(matrices, np.outer(random.normal(size=shape[0]), random.normal(size=shape[1])))
    return matrices, np.where(scores + random.normal(0, 0.7, count) > np.median(scores), 1, -1)


def objective(machine, matrices, signs):
    weights = machine.coef_[0]
    hinge = np.maximum(0, 1 - signs * machine.decision_function(matrices)).sum()
    return (weights**2).sum() / 2 + machine.tau * np.linalg.norm(weights, "nuc") + machine.C * hinge


def solve_primal(matrices, signs, cost, tau):
    """By SLSQP with slack variables, and with the nuclear norm as the least (|U|^2 + |V|^2) / 2 over W = U V'."""
    count, rows, columns = matrices.shape
    rank = min(rows, columns)

    def parts(x):
        left, right, intercept, slack = np.split(x, np.cumsum([rows * rank, columns * rank, 1]))
        weights = left.reshape(rows, rank) @ right.reshape(columns, rank).T
        return weights, (left @ left + right @ right) / 2, intercept, slack

    def loss(x):
        weights, nuclear, _, slack = parts(x)
        return (weights**2).sum() / 2 + tau * nuclear + cost * slack.sum()

    def margins(x):
        weights, _, intercept, slack = parts(x)
        return np.concatenate([signs * (np.tensordot(matrices, weights) + intercept) - 1 + slack, slack])

    start = np.random.default_rng(1).uniform(0, 1, (rows + columns) * rank + 1 + count)
    found = minimize(
        loss, start, method="SLSQP", constraints={"type": "ineq", "fun": margins}, tol=1e-10, options={"maxiter": 2000}
    )
    assert margins(found.x).min() > -1e-6
    return found.fun, parts(found.x)[0]


@pytest.mark.parametrize(("cost", "tau", "shape"), [(1, 0.5, (4, 3)), (0.5, 2, (3, 4))])
def test_smm_reaches_the_optimum_of_an_independent_solver(cost, tau, shape):
    matrices, signs = low_rank_problem(shape=shape)
    machine = SupportMatrixMachine(cost, tau, tol=1e-7).fit(matrices, signs)
    optimum, weights = solve_primal(matrices, signs, cost, tau)
    assert objective(machine, matrices, signs) == pytest.approx(optimum, rel=1e-5)
    np.testing.assert_allclose(machine.coef_[0], weights, atol=2e-3)


@pytest.mark.parametrize(
    "machine", [SupportMatrixMachine(tau=0, tol=1e-7), BilinearSVM(rank=3)], ids=["tau of 0", "full rank"]
)
def test_with_no_pull_towards_low_rank_it_is_a_linear_svm(machine):
    matrices, signs = low_rank_problem()
    plain = SVC(kernel="linear", tol=1e-8).fit(matrices.reshape(len(signs), -1), signs)
    machine.fit(matrices, signs)
    np.testing.assert_allclose(machine.coef_.ravel(), plain.coef_.ravel(), atol=5e-3)
    np.testing.assert_allclose(machine.intercept_, plain.intercept_, atol=1e-2)


@pytest.mark.parametrize("machine", [SupportMatrixMachine(0.1, 6), BilinearSVM(rank=1)], ids=["smm", "bilinear"])
def test_weights_of_low_rank_are_found(machine):
    matrices, signs = low_rank_problem(300, (6, 5))
    assert np.linalg.matrix_rank(machine.fit(matrices, signs).coef_[0], tol=1e-6) == 1
    assert machine.score(matrices, signs) > 0.85


@pytest.mark.parametrize("graph", ["knn", "epsilon"])
@pytest.mark.parametrize("weighting", ["heat", "binary"])
def test_lpp_solves_its_eigenproblem_on_the_stated_graph(graph, weighting):
    points = np.random.default_rng(0).normal(size=(60, 5))
    settings = {"graph": graph, "weighting": weighting, "n_neighbors": 6, "epsilon": 2.0, "t": 3.0}
    distances = cdist(points, points) + np.diag(np.full(60, np.inf))
    near = distances <= (np.sort(distances)[:, 5:6] if graph == "knn" else 2.0)
    weights = (near & near.T) * (np.exp(-(distances**2) / 3) if weighting == "heat" else 1.0)
    np.testing.assert_allclose(neighbour_weights(points, **settings).toarray(), weights)

    lpp = LocalityPreservingProjection(2, ridge=0, **settings).fit(points)
    centred, degrees = points - lpp.mean_, np.diag(weights.sum(axis=1))
    problem = np.linalg.solve(centred.T @ degrees @ centred, centred.T @ (degrees - weights) @ centred)
    np.testing.assert_allclose(lpp.eigenvalues_, np.sort(np.linalg.eigvals(problem))[:2])
    np.testing.assert_allclose(problem @ lpp.components_.T, lpp.components_.T * lpp.eigenvalues_, atol=1e-9)


def test_lpp_keeps_the_direction_that_parts_neighbourhoods_not_the_widest_or_a_constant_one():
    random = np.random.default_rng(0)
    side = np.repeat([0, 1], 100)
    points = np.column_stack([random.uniform(0, 10, (200, 2)), 4 * side + random.normal(0, 0.05, 200), np.ones(200)])
    assert abs(np.corrcoef(LocalityPreservingProjection(1).fit_transform(points)[:, 0], side)[0, 1]) > 0.99


@pytest.mark.parametrize("filters", ["patches", "covariance"])
def test_lenet_counts_each_pixel_once_a_filter_and_ignores_brightness(filters):
    images = np.array(surfaces(3, size=(32, 32))[0]) / 255
    net = LENet(5, 4, 3, blocks=2, filters=filters).fit(images)
    matrices = net.transform(images)
    assert matrices.shape == (9, 2**3, 4 * 2 * 2)
    assert (matrices.sum(axis=1) == 16 * 16).all()
    assert np.linalg.matrix_rank(net.first_.reshape(4, -1)) == 4
    assert np.abs(net.transform(images + 0.2) - matrices).max() <= 1


def test_eigenmaps_part_rings_and_place_samples_that_they_were_not_fitted_on(monkeypatch):
    monkeypatch.setattr(manifold, "MAX_LANDMARKS", 250)
    points, rings = make_circles(500, noise=0.03, factor=0.4, random_state=0)
    model = ManifoldKMeans().fit(points[:400])
    assert cluster_accuracy(rings, [*model.labels_, *model.predict(points[400:])]) == 1
    assert cluster_accuracy(rings, ManifoldKMeans(reduction="pca").fit_predict(points)) < 0.7
