"""UDPipe 1's tagger, with its default settings, as a command that can be timed.

python benchmarks/udpipe_peer.py train CORPUS MODEL
python benchmarks/udpipe_peer.py tag MODEL CORPUS
"""

import sys
from pathlib import Path

from ufal import udpipe


def train(corpus, model):
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(Path(corpus).read_text(encoding="utf-8"))
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    none, default, error = udpipe.Trainer.NONE, udpipe.Trainer.DEFAULT, udpipe.ProcessingError()
    data = udpipe.Trainer.train(
        "morphodita_parsito", sentences, udpipe.Sentences(), none, default, none, error
    )
    if error.occurred():
        sys.exit(error.message)
    Path(model).write_bytes(
        data if isinstance(data, bytes) else data.encode(errors="surrogateescape")
    )


def tag(path, corpus):
    model, error = udpipe.Model.load(path), udpipe.ProcessingError()
    default, none = udpipe.Pipeline.DEFAULT, udpipe.Pipeline.NONE
    pipeline = udpipe.Pipeline(model, "conllu", default, none, "conllu")
    text = pipeline.process(Path(corpus).read_text(encoding="utf-8"), error)
    if error.occurred():
        sys.exit(error.message)
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
