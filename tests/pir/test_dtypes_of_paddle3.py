from paddle_dtypes import assert_all_are_taken


def test_every_dtype_is_taken():
    assert_all_are_taken()
