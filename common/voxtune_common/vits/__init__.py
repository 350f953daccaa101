"""The VITS parts that RVC and GPT-SoVITS share. Attribute names are the tensor names in those tools' files.

Sequences are [batch, channels, frames], masks [batch, 1, frames] and conditions [batch, channels, 1].
Everything here imports with torch and torchaudio alone, and nothing reads a value back from the device.
"""
