# The public corpora that the benchmarks use. They are other people's work, not part of crftag.
#
# A file is downloaded from `url`/`path`, or made from the words of the file named by `words_of`.
# `sha256` is the checksum of its uncompressed content.

conll2000:
  labelled_by: Tjong Kim Sang and Buchholz (2000), from the Penn Treebank
  terms: distributed for the shared task
  url: https://raw.githubusercontent.com/teropa/nlp/bbe04d6a1337adc7f83832d7ac12bf8a06030ff6/resources/corpora/conll2000
  files:
    train.txt:
      path: train.txt
      sha256: 82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea
    test.txt:
      path: test.txt
      sha256: 73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628

conll2002-es:
  labelled_by: TALP (UPC) and CLiC (UB), on EFE news; Tjong Kim Sang (2002)
  terms: research only
  url: https://raw.githubusercontent.com/teropa/nlp/bbe04d6a1337adc7f83832d7ac12bf8a06030ff6/resources/corpora/conll2002
  files:
    train.txt:
      path: esp.train
      sha256: a20d95cab7d88a19a86f8c1ad6329325c99fbd9529ed978cbd7e31d4b01b4008
    dev.txt:
      path: esp.testa
      sha256: 85c17793b77881c53d19017d9d0f1e6fb98b7ddcab54a5f24b05ed1793103c87
    test.txt:
      path: esp.testb
      sha256: 1f8f7a392c6d4979a5592a5794eed43d7869b46da6851bbcde99714149f1d016

wnut17:
  labelled_by: Crowd workers; Derczynski, Nichols, van Erp and Limsopatham (2017)
  terms: CC BY 4.0
  url: https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603
  files:
    train.txt:
      path: wnut17train.conll
      sha256: 731820e13f71af324c6b55a1575ec2ce59fbaa2a0806f8f0400b98d56cd6a7a5
    dev.txt:
      path: emerging.dev.conll
      sha256: e053b752b8155113ca66e7db08af5f2f5f43ab993694e4774f1ec5bad42312d8
    test.txt:
      path: emerging.test.annotated
      sha256: 2aa79b764e56ec9264a1b30fdd9b70195bd00ff400b62edd8f399d5f13c178f0

ud-ewt:
  labelled_by: Silveira, Dozat, Manning, Schuster, Schneider and others
  terms: CC BY-SA 4.0
  url: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8  # r2.16
  files:
    train.conllu:
      path: en_ewt-ud-train.conllu
      sha256: 3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b
    dev.conllu:
      path: en_ewt-ud-dev.conllu
      sha256: 531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6
    test.conllu:
      path: en_ewt-ud-test.conllu
      sha256: e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd

ud-lt:
  labelled_by: Rimkutė, Bielinskienė, Kovalevskaitė, Boizou and others
  terms: CC BY-SA 4.0
  url: https://raw.githubusercontent.com/UniversalDependencies/UD_Lithuanian-ALKSNIS/r2.4
  files:
    train.conllu:
      path: lt_alksnis-ud-train.conllu
      sha256: 84bf518b5a13c4a72f6b4bf2753cf77b44d4694436748e6f34daeaf77347eae0
    dev.conllu:
      path: lt_alksnis-ud-dev.conllu
      sha256: abc35e73c5dd8c79d2c1fa18912ae862cae2d53009792c8360ab6ea4c39ee24a
    test.conllu:
      path: lt_alksnis-ud-test.conllu
      sha256: 51a48e81236898a298345109520ea2db34d052aec43ad39880a302091fe5ee17

uner-zh:
  labelled_by: Mayhew and others (2024); words by Qi and Yasuoka, from GSD
  terms: CC BY-SA 4.0
  url: https://raw.githubusercontent.com/UniversalNER/UNER_Chinese-GSDSIMP/1f0307599dece7b83f4cba90ce9b63ef37a7b162
  files:
    train.iob2:
      path: zh_gsdsimp-ud-train.iob2
      sha256: a03b5260c3d960aa711ff5f12b797de5c7d7f412563593c173cd0e7135001db5
    dev.iob2:
      path: zh_gsdsimp-ud-dev.iob2
      sha256: 8aeab3ac662468e258a65f887844c50cee8311cb080b60a421ff7aa8a05e8032
    test.iob2:
      path: zh_gsdsimp-ud-test.iob2
      sha256: f1d8faa790d914fe01a24627874c8e7fad9c40b54742f5aefab5ba3f7c8edede
    train.seg.txt:
      words_of: train.iob2
      sha256: 1d1b7aef95a78ca4a8fc88330cadb14d9ca22f5533b8f753cd1d4045364a3d4f
    dev.seg.txt:
      words_of: dev.iob2
      sha256: dd615fe3f6193971a65c5cec1b6af8d58f0a3093d6fc2a82b170857ea5bf2f78
    test.seg.txt:
      words_of: test.iob2
      sha256: 06dbfaf44c542eceb6b33431c0ecdc30ece6faa0d2133724a0f3fa29c8b7e7c0

usaddress:
  labelled_by: DataMade and contributors
  terms: MIT
  url: https://raw.githubusercontent.com/datamade/usaddress/aa7699b53a0843fc443f9e87285b88cbd9eaf50a
  files:
    train.xml:
      path: training/labeled.xml
      sha256: dbd125fa01fbdbc4e25cce722c648ce4e224e4c9bdb9b5a14498aa8a042aee32
    test.xml:
      path: measure_performance/test_data/labeled.xml
      sha256: 2a5f222a4c52c73d9abacb3be21b501972d1bfb48ebe7d8bbb80671ea5e755e5

anystyle:
  labelled_by: Sylvester Keil and contributors
  terms: BSD-style
  url: https://raw.githubusercontent.com/inukshuk/anystyle/c6f5fb2fa6e8ce9456ad1e1e88d6bba5f3d7731d/res/parser
  files:
    train.xml:
      path: core.xml
      sha256: 1bdfd9dc3e70961a51bfd5cfefb66898bed163d1b7a59fa0716c59a675648079
    test.xml:
      path: gold.xml
      sha256: d3c55d938d24f18b4b4ba68d73df28139638c559d9c2d4544936fe3b535d9276

fashion:
  labelled_by: Explosion
  terms: MIT
  url: https://raw.githubusercontent.com/explosion/projects/504e1e428238a08fb038c04af04ea4b3b34756af/tutorials/ner_fashion_brands/assets
  files:
    train.jsonl:
      path: fashion_brands_training.jsonl
      sha256: f782cf228ab4dffa9d68a088cf32e814736629a3c9fb13475fb6bdb9a4f6140d
    test.jsonl:
      path: fashion_brands_eval.jsonl
      sha256: 4127a4f8df8095fe39651d43d66a00cdd7c4e6682638d30ee4e77f3ad6daf284
