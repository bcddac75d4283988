"""A little text of several kinds, on which an encoder's activations are measured and checked."""

SENTENCES = [
    line.split()
    for line in (
        "Maria Silva flew from Lisbon to Tokyo on 3 May 2019 , and the harbour council of "
        "Port Elvan ( PEC ) paid $ 1,250 for it .",
        "lol i ca n't believe @sam got those new boots !!! so good :) #winter www.example.org/x1",
        "The samples were heated to 80 °C , and the enzyme's activity fell by 12.5 % .",
        "El ministro dijo ayer en Sevilla que no habrá cambios antes del verano .",
        "Die Stadtwerke wollen ihre Preise im nächsten Jahr nicht erhöhen",
        "Вчера в Казани открылся новый музей . افتتح المتحف الجديد في القاهرة",
        "他 在 北京 的 一 家 医院 工作 。 東京 で 友達 に 会い ました 。 वह दिल्ली में रहती है",
    )
]
