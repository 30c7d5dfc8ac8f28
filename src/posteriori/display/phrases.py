"""The words of a network's worked solution, in English and Japanese."""

PHRASES = {
    "chain": ("Write the joint probability by the chain rule", "連鎖公式で同時確率を書く"),
    "parents": (
        "Each variable depends on those before it only through its parents.",
        "各変数は、それより前の変数には親を通してのみ依存する。",
    ),
    "condition": ("Condition on the findings", "証拠で条件づける"),
    "definition": (
        "A conditional probability is the joint probability over P(findings).",
        "条件付き確率は、同時確率を P(証拠) で割ったものである。",
    ),
    "report": ("report on {0}", "{0} についての証拠"),
    "likelihood": (
        "L gives the likelihood of the report on a variable, in each of its states.",
        "L は、変数の各状態のもとでの、その変数についての証拠の尤度である。",
    ),
    "choices": (
        "Sums run only over the states that the findings allow.",
        "和は、証拠が許す状態についてのみとる。",
    ),
    "drop": ("See what drops out", "消える因子を見つける"),
    "barren": (
        "These sum to 1, since nothing observed or asked depends on them:",
        "次の因子は、証拠にも問いにも影響せず、和をとると 1 になる。",
    ),
    "common": (
        "These are the same for every state of {0}, so they cancel above and below the line:",
        "次の因子は {0} のどの状態にも共通なので、分子と分母で約分される。",
    ),
    "left": ("That leaves:", "残るのは次の式である。"),
    "left over Z": (
        "That leaves, with a normalising constant Z that makes the answers sum to 1:",
        "答えの和を 1 にする正規化定数を Z とすると、残るのは次の式である。",
    ),
    "terms": ("Fill in the numbers", "各項に数値を入れる"),
    "no zeros": ("Terms that are 0 are left out.", "値が 0 の項は省く。"),
    "sum": ("Add the terms for each state", "状態ごとに項を足す"),
    "normalise": ("Normalise", "正規化する"),
    "findings": (
        "Their total is P(findings), the normalising constant. Divide each by it.",
        "合計が P(証拠)、すなわち正規化定数である。それぞれをこれで割る。",
    ),
    "total": (
        "Their total is the normalising constant. Divide each by it.",
        "合計が正規化定数である。それぞれをこれで割る。",
    ),
    "bayes": ("Write Bayes' rule", "ベイズの規則を書く"),
    "rule": (
        "The posterior is the prior times the likelihood, over P(findings).",
        "事後確率は、事前確率と尤度の積を P(証拠) で割ったものである。",
    ),
    "independent": (
        "Given {0}, the findings are independent, so their likelihoods multiply.",
        "{0} が与えられると証拠は互いに独立なので、尤度は積になる。",
    ),
    "multiply": ("Multiply the prior by the likelihood", "事前確率に尤度を掛ける"),
    "joint": ("Write out the joint table", "同時確率表を書く"),
    "agree": ("Keep the entries that agree with the findings", "証拠と一致する項だけを残す"),
    "term": ("term", "項"),
    "probability": ("probability", "確率"),
    "read": ("Read the answer from its own table", "この変数の確率表から答えを読む"),
    "no sum": (
        "Nothing that it depends on is unknown, and no finding says more about it.",
        "この変数には値の分からない親がなく、ほかに手がかりとなる証拠もない。",
    ),
    "given": ("Read the answer from the findings", "証拠から答えを読む"),
    "certain": ("{0} was observed, so it is certain.", "{0} は観測されているので、確定している。"),
    "summary": ("Summary", "要約"),
    "too many": (
        "This is too long to write out, so it is summarised (terms: {0}; factors in each: {1}). "
        "The sums below are exact, and are of the whole joint probability.",
        "長すぎて書き出せないため要約する（項の数: {0}、各項の因子の数: {1}）。"
        "以下は、同時確率全体の厳密な和である。",
    ),
}
