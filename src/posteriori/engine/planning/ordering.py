"""A greedy elimination order: the least fill-in first."""

import heapq
import math

from posteriori.arrays import Floats, Ints
from posteriori.engine.factors import Factors
from posteriori.engine.jit import Kernel, floats, helper, ints, packed, patient
from posteriori.engine.planning.tree import HOPELESS


@patient(3)
@Kernel
def least_fill(
    factors: Factors, inputs: Ints, sizes: Ints, weights: Floats, jitter: Floats, by_size: float
) -> Ints:
    """Each variable's place in an elimination order, or an empty array if that is hopeless.

    A variable's score is the weight of the missing links between its neighbours, plus `by_size`
    times the bits of the table that it would make, all times its jitter. Scores are updated with
    each new link and never recomputed, so a hub with 100,000 neighbours costs no more than they do.
    """
    count = len(sizes)
    linked = {-1}
    first, target, following = ints(count), [0], [0]  # neighbours, as linked lists that end at 0
    degree, fill, around, bits = ints(count), floats(count), floats(count), floats(count)
    own_bits, order = floats(count), ints(count)
    place = _peel(factors, inputs, sizes, order)
    # Lists that grow and shrink are slow in a kernel. The stack `touched` holds its height first.
    touched, is_touched, members = ints(count + 1), ints(count), ints(count)

    def touch(v: int) -> None:
        if not is_touched[v]:
            is_touched[v] = 1
            touched[0] += 1
            touched[touched[0]] = v

    def join(size: int) -> None:
        for i in range(1, size):
            for j in range(i):
                a, b = members[i], members[j]
                if a * count + b in linked:
                    continue
                if degree[a] > degree[b]:
                    a, b = b, a
                shared, link, before = 0.0, first[a], 0
                while link:
                    other = target[link]
                    if not order[other]:
                        before = link
                        if other * count + b in linked:
                            shared += weights[other]
                            fill[other] -= weights[a] * weights[b]
                            touch(other)
                    elif before:
                        following[before] = following[link]
                    else:
                        first[a] = following[link]
                    link = following[link]
                for u, v in ((a, b), (b, a)):
                    fill[u] += weights[v] * (around[u] - shared)
                    around[u] += weights[v]
                    bits[u] += own_bits[v]
                    degree[u] += 1
                    linked.add(u * count + v)
                    target.append(v)
                    following.append(first[u])
                    first[u] = len(target) - 1

    for factor in inputs:
        size = 0
        for at in range(factors.scope_start[factor], factors.scope_start[factor + 1]):
            v = factors.scopes[at]
            if sizes[v] > 1 and not order[v]:
                members[size], size = v, size + 1
                if not own_bits[v]:
                    own_bits[v] = math.log2(sizes[v])
                    bits[v] += own_bits[v]
                    touch(v)
        if size > 1:
            join(size)

    score, queue = floats(count), [(0.0, 0)][:0]
    while True:
        while touched[0]:
            v = touched[touched[0]]
            touched[0] -= 1
            is_touched[v], score[v] = 0, (fill[v] + by_size * bits[v]) * jitter[v]
            heapq.heappush(queue, (score[v], v))
        if not queue:
            return packed(order)
        queued_score, chosen = heapq.heappop(queue)
        if order[chosen] or queued_score != score[chosen]:
            continue
        if bits[chosen] > math.log2(HOPELESS):
            return packed(ints(0))
        size, link = 0, first[chosen]
        while link:
            if not order[target[link]]:
                members[size], size = target[link], size + 1
            link = following[link]
        if fill[chosen]:
            join(size)
        place += 1
        order[chosen] = place
        for at in range(size):
            v = members[at]
            fill[v] -= weights[chosen] * (around[v] - weights[chosen] - around[chosen] + weights[v])
            around[v] -= weights[chosen]
            bits[v] -= own_bits[chosen]
            degree[v] -= 1
            touch(v)


@helper()
def _peel(factors: Factors, inputs: Ints, sizes: Ints, order: Ints) -> int:
    """Give the first places to variables that only one table links to others, and count them.

    These cost nothing to choose, and in a singly connected network they are all there is.
    """
    start, scopes = factors.scope_start, factors.scopes
    free = ints(len(start))  # the variables of each factor that have no place yet
    links, link_sum = ints(len(sizes)), ints(len(sizes))  # with one link left, the sum names it
    for factor in inputs:
        for j in range(start[factor], start[factor + 1]):
            free[factor] += sizes[scopes[j]] > 1
        for j in range(start[factor], start[factor + 1]):
            if sizes[scopes[j]] > 1 and free[factor] > 1:
                links[scopes[j]] += 1
                link_sum[scopes[j]] += factor
    ready, place = [v for v in range(len(sizes)) if links[v] == 1], 0
    while ready:
        variable = ready.pop()
        place += 1
        order[variable], factor = place, link_sum[variable]
        free[factor] -= links[variable]
        if links[variable] and free[factor] == 1:
            for j in range(start[factor], start[factor + 1]):
                other = scopes[j]
                if sizes[other] > 1 and not order[other]:
                    links[other] -= 1
                    link_sum[other] -= factor
                    if links[other] == 1:
                        ready.append(other)
    return place
