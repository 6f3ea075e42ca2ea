import numpy as np

from tcsn_yolo.media.drawing import contact_sheet, draw_boxes

RED = (0, 0, 255)


def test_a_box_is_drawn_around_its_pixels_on_a_copy():
    pixels = np.zeros((100, 100, 3), np.uint8)
    drawn = draw_boxes(pixels, np.array([[40, 40, 44, 44]]), ["smoke"], RED)
    assert not pixels.any()
    assert not drawn[40:44, 40:44].any()
    assert tuple(drawn[42, 39]) == RED
    assert drawn[:38].any()


def test_a_caption_at_the_top_edge_goes_below():
    assert draw_boxes(np.zeros((100, 100, 3), np.uint8), [[90, 0, 99, 9]], ["smoke"], RED)[13:].any()


def test_no_boxes_change_nothing():
    assert not draw_boxes(np.zeros((9, 9, 3), np.uint8), [], [], RED).any()


def test_a_sheet_holds_every_image_unstretched():
    sizes = {100: (60, 80), 150: (120, 160), 200: (60, 20)}
    sheet = contact_sheet([np.full((*size, 3), grey, np.uint8) for grey, size in sizes.items()], 2, 40)
    assert [(sheet[..., 0] == grey).sum() for grey in sizes] == [30 * 40, 30 * 40, 30 * 10]


def test_captions_get_room_of_their_own():
    image = np.full((30, 40, 3), (9, 99, 199), np.uint8)
    plain, captioned = contact_sheet([image], 3, 40), contact_sheet([image], 3, 40, ["a caption too long"])
    assert np.array_equal(captioned[:34], plain[:34])
    assert captioned[34:].max() > 200
