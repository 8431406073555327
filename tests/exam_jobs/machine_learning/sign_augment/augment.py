import io
import random
from concurrent.futures import ProcessPoolExecutor

from PIL import Image, ImageDraw, ImageFilter


def draw_sign(rng):
    image = Image.new("RGB", (384, 384), tuple(rng.choices(range(256), k=3)))
    ImageDraw.Draw(image).regular_polygon((192, 192, 140), rng.randint(3, 8), fill="red")
    return image


def make_variant(seed):
    rng = random.Random(seed)
    image = draw_sign(rng).rotate(rng.uniform(-30, 30), Image.Resampling.BILINEAR)
    encoded = io.BytesIO()
    image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2))).save(encoded, "JPEG")
    return encoded.getvalue()


def main():
    with ProcessPoolExecutor(2) as pool, open("signs.rec", "wb") as shard:
        for record in pool.map(make_variant, range(720), chunksize=15):
            shard.write(len(record).to_bytes(4, "little") + record)
        print(shard.tell(), "bytes")


if __name__ == "__main__":
    main()
