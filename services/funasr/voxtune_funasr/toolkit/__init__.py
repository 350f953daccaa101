"""SenseVoice, Paraformer and Fun-ASR-Nano, on the funasr package's layers.

That package takes many seconds to import. `bases` and `plan` need neither it nor torch, and `config` and
`checkpoints` do without it, so that other models' jobs never pay for it.
"""
