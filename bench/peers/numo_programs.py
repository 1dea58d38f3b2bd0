"""The programs of examples/numo, line for line, for NumPy or CuPy as `xp`."""

import math


def kmeans(xp, x, labels, count=4):
    centres = x[:count].copy()
    for _ in range(10):
        distances = ((x[:, None] - centres) ** 2).sum(axis=2)
        nearest = distances.argmin(axis=1)
        for cluster in range(count):
            members = xp.where(nearest == cluster)[0]
            if members.size:
                centres[cluster] = x[members].mean(axis=0)
    return centres


def softmax(xp, scores):
    powers = xp.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def gaussian_mixture(xp, x, labels, count=4):
    identity = xp.eye(x.shape[1])
    weights, means, covariances = xp.ones(count) / count, x[:count], [identity] * count
    for _ in range(10):
        scores = xp.zeros((x.shape[0], count))
        for component, covariance in enumerate(covariances):
            centred = x - means[component]
            distances = (centred.dot(xp.linalg.inv(covariance)) * centred).sum(axis=1)
            scores[:, component] = math.log(weights[component]) - (math.log(xp.linalg.det(covariance)) + distances) / 2
        shares = softmax(xp, scores)
        totals = shares.sum(axis=0)
        weights, means, covariances = totals / x.shape[0], shares.T.dot(x) / totals[:, None], []
        for component in range(count):
            centred = x - means[component]
            covariances.append((centred.T * shares[:, component]).dot(centred) / totals[component] + identity * 1e-6)
    return means


def ridge(xp, x, labels):
    y = labels.astype(float)
    features = xp.hstack([(x - x.mean(axis=0)) / x.std(axis=0, ddof=1), xp.ones((x.shape[0], 1))])
    cut = x.shape[0] * 4 // 5

    def fit(x, y, penalty):
        return xp.linalg.solve(x.T.dot(x) + xp.eye(x.shape[1]) * penalty, x.T.dot(y))

    candidates = [fit(features[:cut], y[:cut], penalty) for penalty in [0.01, 0.1, 1, 10, 100]]
    return min(candidates, key=lambda weights: float(((features[cut:].dot(weights) - y[cut:]) ** 2).mean()))


def neural_network(xp, x, labels, width=32):
    def starting_weights(*shape):
        return xp.sin(xp.arange(float(math.prod(shape))).reshape(shape) ** 2) * 0.3

    classes = int(labels.max()) + 1
    wanted = xp.eye(classes)[labels]
    weights = [starting_weights(x.shape[1], width), xp.zeros(width), starting_weights(width, classes), xp.zeros(classes)]
    for _ in range(20):
        first, first_bias, second, second_bias = weights
        hidden = xp.maximum(x.dot(first) + first_bias, 0)
        errors = (softmax(xp, hidden.dot(second) + second_bias) - wanted) / x.shape[0]
        blame = errors.dot(second.T) * (hidden > 0)
        gradients = [x.T.dot(blame), blame.sum(axis=0), hidden.T.dot(errors), errors.sum(axis=0)]
        weights = [old - 0.1 * gradient for old, gradient in zip(weights, gradients)]
    return weights[0]
