"""Draw docs/scales.svg, with the code that draws the pictures in a report."""

from pathlib import Path

from scalenet.report.scale_pictures import scales_picture

PICTURE = scales_picture(["A", "AAt", "AA", "At", "AtA", "AtAt"], columns=3)

if __name__ == "__main__":
    PICTURE.save(Path(__file__).with_name("scales.svg"), overwrite=True)
