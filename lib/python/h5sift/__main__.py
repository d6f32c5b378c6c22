"""`python -m h5sift` is the command `h5sift`."""

from _h5sift_command import h5sift

if __name__ == "__main__":
    h5sift()
