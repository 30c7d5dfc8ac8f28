"""The words of a forecast's worked solution, in English and Japanese."""

_FAMILIES = {
    "normal": ("normal", "正規"),
    "negative binomial": ("negative binomial", "負の二項"),
    "beta prime": ("beta prime", "第2種ベータ"),
    "Lomax": ("Lomax", "ロマックス"),
    "log-Lomax": ("log-Lomax", "対数ロマックス"),
    "Burr": ("Burr", "バー"),
    "Bernoulli": ("Bernoulli", "ベルヌーイ"),
    "beta-binomial": ("beta-binomial", "ベータ二項"),
    "beta-geometric": ("beta-geometric", "ベータ幾何"),
    "beta negative binomial": ("beta negative binomial", "ベータ負の二項"),
    "categorical": ("categorical", "カテゴリカル"),
    "Dirichlet-multinomial": ("Dirichlet-multinomial", "ディリクレ多項"),
    "multivariate t": ("multivariate t", "多変量 t "),
}

PHRASES = {
    key: (f"This is the {english} distribution.", f"これは{japanese}分布である。")
    for key, (english, japanese) in _FAMILIES.items()
} | {
    "student": (
        "This is Student's t distribution. Its degrees of freedom and squared scale are:",
        "これはスチューデントの t 分布である。自由度と尺度の 2 乗は次のとおり。",
    ),
    "uniform Pareto": (
        "This is flat up to the least possible bound, and has a Pareto tail beyond.",
        "これは上限のとりうる最小値までは平らで、その先はパレート分布の裾をもつ。",
    ),
    "D": ("data", "データ"),
    "model": ("The model", "モデル"),
    "independent": (
        "Given the unknown parameters, the values are independent, and each has this distribution.",
        "未知のパラメータが与えられたとき、各値は独立に次の分布に従う。",
    ),
    "logs": (
        "Work with y, the log of each value. The last table is in the values themselves.",
        "各値の対数 y について計算する。最後の表は元の値で示す。",
    ),
    "regression": (
        "w holds the d coefficients, and z the predictors of the next value (1 for an intercept).",
        "w は d 個の係数、z は次の値の説明変数（切片には 1）である。",
    ),
    "order": ("Vectors are in this order: {0}.", "ベクトルの成分は {0} の順である。"),
    "exposure": ("x counts events in an exposure t.", "x は曝露量 t の間に起きた事象の数である。"),
    "minimum": ("No value lies below m.", "値は m 以上である。"),
    "indicator": (
        "I is 1 where its condition holds, and 0 elsewhere.",
        "I は、条件が成り立てば 1、そうでなければ 0 である。",
    ),
    "Bernoulli value": ("x is 1 for a success, else 0.", "x は成功なら 1、失敗なら 0 である。"),
    "beta-binomial value": ("x counts successes in N trials.", "x は N 回の試行での成功数である。"),
    "beta-geometric value": (
        "x counts the failures before a success.",
        "x は最初の成功までの失敗の数である。",
    ),
    "beta negative binomial value": (
        "x counts the failures before r successes.",
        "x は r 回成功するまでの失敗の数である。",
    ),
    "prior": ("The prior", "事前分布"),
    "improper": (
        "The default prior is improper: a limit of the conjugate family, with no finite integral.",
        "既定の事前分布は非正則である。共役分布族の極限であり、積分は有限にならない。",
    ),
    "chi-squared": (
        "It is also the scaled inverse chi-squared distribution, with these degrees of freedom "
        "and squared scale:",
        "これは、次の自由度と尺度の 2 乗をもつ尺度付き逆カイ二乗分布でもある。",
    ),
    "worth": (
        "Its variance says how many observations the prior is worth:",
        "事前分布が何個の観測に相当するかは、その分散で決まる。",
    ),
    "data": ("The likelihood", "尤度"),
    "sufficient": (
        "Multiply over the n observations, and keep what depends on the unknown.",
        "n 個の観測について掛け合わせ、未知のパラメータによる部分だけを残す。",
    ),
    "censored": (
        "K lifetimes ended. One that had not adds only its chance of lasting so long.",
        "K は終了した寿命の数である。打ち切られた寿命は、そこまで続く確率だけを掛ける。",
    ),
    "counts": ("c holds the count of each category.", "c は各カテゴリの度数である。"),
    "posterior": ("The posterior", "事後分布"),
    "conjugate": (
        "By Bayes' rule, multiply the likelihood by the prior. The product has the prior's form, "
        "so only the hyperparameters change.",
        "ベイズの規則により、尤度に事前分布を掛ける。積は事前分布と同じ形なので、"
        "変わるのはハイパーパラメータだけである。",
    ),
    "line": (
        "At z, the fitted value and its variance as a share of the noise's are:",
        "z での当てはめ値と、その分散の誤差分散に対する比は次のとおり。",
    ),
    "predictive": ("The posterior predictive", "事後予測分布"),
    "average": (
        "Average the distribution of the next value over the posterior. The integrand has the "
        "prior's form once more, so the integral is that family's normalising constant.",
        "次の値の分布を、事後分布について平均する。被積分関数は再び事前分布と同じ形なので、"
        "積分はその分布族の正規化定数になる。",
    ),
    "beta function": (
        "B is the beta function, which normalises the posterior.",
        "B はベータ関数で、事後分布の正規化定数である。",
    ),
    "plug-in": ("Beside the plug-in", "プラグイン推定との比較"),
    "estimate": (
        "The plug-in takes the maximum-likelihood estimate for the truth, and so leaves out what "
        "is still unknown about it.",
        "プラグイン推定は最尤推定値を真の値とみなすので、パラメータに残る不確かさを無視する。",
    ),
    "no estimate": (
        "These data are too few for a maximum-likelihood estimate, so there is no plug-in.",
        "データが少なく最尤推定値が定まらないので、プラグイン推定はできない。",
    ),
    "ours": ("predictive", "事後予測"),
    "theirs": ("plug-in", "プラグイン"),
    "median": ("median", "中央値"),
    "interval": ("{0}% interval", "{0}% 区間"),
}
