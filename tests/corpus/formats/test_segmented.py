"""Reading and writing segmented text."""


def test_segmented_text_is_learnt_by_character_and_written_as_words(corpus):
    model = corpus("我们 住 在\u3000北京市\n\ne\u0301a\n", format="segmented")
    assert model.text == "我/B 们/E 住/S 在/S 北/B 京/M 市/E | e\u0301/B a/E"
    for text in ("\n我们住在\r\n", "\n我 们住 在\r\n"):
        assert (
            corpus(text, labels="optional", model=model).written(labels="BESS")
            == "\n我们 住 在\r\n"
        )
    text = corpus("a b我们", labels="optional", model=model, format="text")
    assert text.written(labels="BEBE") == "a b 我们\n"
    assert corpus("我们 住 在 北京 。\n他 喜欢 喝 茶 ， 不 喝 酒 。\n").layout.format == "segmented"
    assert corpus("北京 名词\n欢迎 动词\n").layout.format == "columns"
