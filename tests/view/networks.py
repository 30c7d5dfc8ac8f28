"""Networks whose names and nodes are hard to draw."""

import math

import posteriori as po

MARKUP = '<img src=x onerror="window.ran=1"> & </text></svg><script>window.ran=1</script>'
VACCINE = "インフルエンザの予防接種を今シーズンに受けたかどうか（自己申告による）"
LONG = "Whether the patient stays away from work for more than three days in a row " * 3


def awkward():
    """Markup, Japanese, long names, uncertain tables and two measurements."""
    rows = [[0.6, 0.4], [0.2, 0.8]]
    warmth = po.NormalModel(mean=po.Normal([37.8, 36.6], 0.1), variance=0.16)
    return po.Network(
        {
            "風邪": po.Table(["ひいている", "ひいていない"], [0.1, 0.9], strength=30),
            "喉の痛み": po.Table(["あり", "なし"], rows, ["風邪"], strength=15),
            VACCINE: po.Table(["はい", "わからない・回答したくない・その他の理由"], [0.4, 0.6]),
            "体温": po.Measurement(warmth, ["風邪"]),
            "coughs": po.Measurement(po.PoissonModel(rate=po.Gamma([16, 4], 2)), ["風邪"]),
            LONG.strip(): po.Table(["W" * 40, "a=b&c#d+e%20"], rows, [VACCINE]),
            MARKUP: po.Table(["<b>bold</b>", "\x1b[31mred"], rows, ["風邪"], description=MARKUP),
        },
        title=MARKUP,
    )


ALIKE = [
    *[
        f"the patient says that pain is {w} during any kind of exercise"
        for w in ("present", "absent")
    ],
    *["現在も毎日二十本以上喫煙している", "現在も毎日二十本未満喫煙している"],
]


def assorted():
    """Bins, numbers, a noisy node, a rare state, labels that look alike, and too many states."""
    ages = po.Bins([0, 18, 65, math.inf], seen=[1, 90])
    causes = {"fault": {"broken": 0.9}, "age": {"65 or more": 0.2}}
    return po.Network(
        {
            "age": po.Table(ages, [0.2, 0.6, 0.2]),
            "fault": po.Table(["fine", "broken"], [1 - 6e-8, 6e-8], title="Pump\nfault"),
            "alarm": po.NoisyOr(causes, states=["off", "on"], title="The alarm"),
            "weight": po.Gaussian([40, 75, 70], [15, 12, 11], parents=["age"]),
            "dose": po.Gaussian(5, 2, slopes={"weight": 0.5}),
            "history": po.Table(ALIKE, [0.1, 0.2, 0.3, 0.4]),
            "town": po.Table([f"town {at}" for at in range(120)], [1 / 120] * 120),
        }
    )
