"""Tests of libcrocket alone, through its driver. See docs/testing.md."""
