"""Make the fine-tuning example's data: python examples/garment_masks.py CLOTHING_CO_PARSING_CHECKOUT OUT"""

import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

checkout, out = map(Path, sys.argv[1:])
names = [str(name[0]) for name in loadmat(checkout / "label_list.mat")["label_list"][0]]
not_garments = [names.index(name) for name in ("null", "skin", "hair")]
for folder in ("images", "masks"):
    (out / folder).mkdir(parents=True)
for labels in sorted((checkout / "annotations" / "pixel-level").glob("*.mat"))[:250]:
    shutil.copy(checkout / "photos" / f"{labels.stem}.jpg", out / "images")
    Image.fromarray(~np.isin(loadmat(labels)["groundtruth"], not_garments)).save(out / "masks" / f"{labels.stem}.png")
