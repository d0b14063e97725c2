# AudioMNIST (Becker et al.): 60 speakers, 30,000 clips. We know no checksum, so the commit and the count pin it.
#   ./run.sh --config conf/audiomnist.yaml
extends: custom.yaml

corpus:
  leave_out: [silent, short, duplicate]
  clips:
    pattern: "{speaker}/{word}_{speaker}_{take}.wav"
    download:
      url: https://github.com/soerenab/AudioMNIST/archive/ce04129aaa56d47d11a8d9cc1247bac2cafac9b7.zip
      folder: AudioMNIST-ce04129aaa56d47d11a8d9cc1247bac2cafac9b7/data
      clips: 30000
