"""Small models with the operators and the structure of the well-known ones."""

from ndweave import sym


def lstm_language_model():
    """Words of (time, batch), with zeros for the first states, as Gluon writes them."""
    words = sym.Embedding(sym.var("data"), input_dim=50, output_dim=8, name="embedding")
    zeros = [sym.zeros((2, 0, 12)) for _ in "hc"]
    packed = sym.var("lstm_parameters")
    outputs = sym.RNN(words, packed, *zeros, state_size=12, num_layers=2, mode="lstm")
    scores = sym.FullyConnected(outputs.reshape((-1, 12)), num_hidden=50, name="decoder")
    return sym.SoftmaxOutput(scores, name="softmax")


def bert():
    """One layer of GluonNLP's encoder, with a mask for the padding."""
    tokens, lengths = sym.var("data0"), sym.var("data1")
    x = sym.Embedding(tokens, input_dim=50, output_dim=16, name="word").transpose((1, 0, 2))
    steps = sym.contrib.arange_like(x, axis=0)
    places = sym.Embedding(steps, input_dim=64, output_dim=16, name="position")
    x = sym.LayerNorm(sym.broadcast_add(x, places.expand_dims(1)), name="first")

    packed = sym.FullyConnected(x, num_hidden=48, flatten=False, name="qkv")
    scores = sym.contrib.interleaved_matmul_selfatt_qk(packed, heads=2)
    each = sym.broadcast_add(lengths.reshape((-1, 1)), sym.zeros_like(steps).reshape((1, -1)))
    limits = sym.broadcast_axis(each.expand_dims(1), axis=1, size=2).reshape((-1, 0), reverse=True)
    weights = sym.softmax(scores, length=limits.astype("int32"), use_length=True)
    attended = sym.contrib.interleaved_matmul_selfatt_valatt(packed, sym.Dropout(weights), heads=2)
    x = sym.LayerNorm(x + attended, name="second")

    wide = sym.FullyConnected(x, num_hidden=32, flatten=False, name="up")
    wide = sym.LeakyReLU(wide, act_type="gelu")
    x = x + sym.FullyConnected(wide, num_hidden=16, flatten=False, name="down")
    x = sym.SequenceMask(x, lengths, use_sequence_length=True).transpose((1, 0, 2))
    first = sym.slice(x, begin=(0, 0, 0), end=(None, 1, None)).reshape((-1, 16))
    return sym.Group([x, sym.FullyConnected(first, num_hidden=16, name="pooler").tanh()])


def ssd():
    """Two scales of anchors, decoded and suppressed as in MXNet's example."""
    x, classes, offsets, anchors = sym.var("data"), [], [], []

    def head(x, count, name):
        maps = sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=count, name=name)
        return maps.transpose((0, 2, 3, 1)).flatten()

    for at, size in enumerate([0.2, 0.5]):
        x = sym.Convolution(x, kernel=(3, 3), num_filter=6, name=f"conv{at}")
        x = sym.BatchNorm(x, fix_gamma=False, name=f"norm{at}").relu()
        x = sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pooling_convention="full")
        classes.append(head(x, 2 * 3, f"class{at}"))
        offsets.append(head(x, 2 * 4, f"box{at}"))
        anchors.append(sym.contrib.MultiBoxPrior(x, sizes=[size], ratios=[1, 2]))
    scores = sym.concat(*classes).reshape((0, -1, 3)).transpose((0, 2, 1)).softmax(axis=1)
    return sym.contrib.MultiBoxDetection(
        scores, sym.concat(*offsets), sym.concat(*anchors), nms_topk=20, name="detection"
    )
