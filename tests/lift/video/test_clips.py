import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageSequence

from lift import LiftError, NoSubjectError, Style
from lift.imaging.matte import Coarse
from lift.imaging.photo import Photo
from lift.io.write import CLIP_FORMATS
from lift.lifter import tracker_for
from lift.matting.pipeline import SQUARE, Pipeline
from lift.selection.edits import touches
from lift.video import write
from lift.video.read import read_clip
from models.evaluation.metrics import iou
from tests.support import SAMPLES, difference, quadrants, with_balls

RED, BLUE = (250, 60, 40), (50, 110, 250)
DELAYS = [40, 80, 40, 120, 40, 200]
STARTS = np.cumsum([0, *DELAYS[:-1]]).tolist()


def rolling(index):
    return with_balls(320, 240, [(80 + 25 * index, 120, 50, RED)])


def write_video(path, codec):
    """As a phone held upright writes it: on its side, at an uneven rate, with sound and a place."""
    with av.open(str(path), "w", "mov") as output:
        output.metadata["location"] = "+48.8577+002.2950/"
        video = output.add_stream(
            codec, rate=25, width=240, height=320, options={"x265-params": "log-level=none", "bf": "0"}
        )
        video.codec_context.time_base = Fraction(1, 1000)
        video.set_display_rotation(-90)
        sound = output.add_stream("aac", rate=44100, layout="mono")
        packets = []
        for index, start in enumerate(STARTS):
            frame = av.VideoFrame.from_ndarray(np.rot90(rolling(index)[0]).copy())
            frame.pts, frame.time_base = start, Fraction(1, 1000)
            packets += video.encode(frame)
        for packet in packets + video.encode(None):
            packet.duration = DELAYS[STARTS.index(packet.pts)]
            output.mux(packet)
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(22050, dtype="f4") / 9)[None] / 2, "fltp", "mono")
        tone.sample_rate, tone.pts = 44100, 0
        output.mux(sound.encode(tone) + sound.encode(None))
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clips") / "clip.mov", "libx264")


def animation(path):
    frames = [
        (np.asarray(frame.convert("RGBA")), frame.info["duration"])
        for frame in ImageSequence.Iterator(Image.open(path))
    ]
    return [rgba for rgba, _ in frames], [delay for _, delay in frames]


@pytest.mark.parametrize("suffix", ["webp", "png", "gif"])
def test_animations_are_upright_keep_their_timing_and_leave_no_trail(lifter, video, tmp_path, suffix):
    lifter.save_clip(video, tmp_path / f"out.{suffix}")
    frames, delays = animation(tmp_path / f"out.{suffix}")
    assert delays == DELAYS
    for index, rgba in enumerate(frames):
        photo, ball = rolling(index)
        assert iou(rgba[..., 3] / 255, ball) > 0.92
        assert np.abs(rgba[ball > 0, :3].astype(int) - photo[ball > 0]).mean() < 14


@pytest.mark.parametrize(("suffix", "decoder"), [("webm", "libvpx-vp9"), ("mov", "prores")])
def test_videos_keep_alpha_timing_and_sound_but_not_the_place(lifter, video, tmp_path, suffix, decoder):
    path = tmp_path / f"out.{suffix}"
    lifter.save_clip(video, path)
    with av.open(str(path)) as result:
        context = av.CodecContext.create(decoder, "r")
        context.codec_tag = "ap4h"
        packets = [packet for packet in result.demux(video=0) if packet.size]
        times = [round(1000 * (packet.pts - packets[0].pts) * packet.time_base) for packet in packets]
        frames = [frame for packet in [*packets, None] for frame in context.decode(packet)]
    assert times == STARTS and b"48.8577" not in path.read_bytes()
    rgba, (photo, ball) = frames[-1].to_ndarray(format="rgba"), rolling(5)
    assert iou(rgba[..., 3] / 255, ball) > 0.92 and np.abs(rgba[120, 205, :3].astype(int) - photo[120, 205]).max() < 10
    with av.open(str(path)) as result:
        sound = np.hstack([frame.to_ndarray() for frame in result.decode(audio=0)])
    assert sound.shape[1] >= 24000 and sound.std() > 0.25
    frames = list(read_clip(path))  # a video's own alpha is read
    assert iou(frames[-1].photo.alpha / 255, rolling(5)[1]) > 0.92
    assert [round(1000 * (frame.start - frames[0].start)) for frame in frames] == STARTS


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_each_display_matrix(tmp_path, rotation, is_mirrored):
    with av.open(str(tmp_path / "clip.mp4"), "w") as output:
        stream = output.add_stream("libx264", rate=25, width=64, height=48)
        stream.set_display_rotation(rotation, hflip=is_mirrored)
        output.mux(stream.encode(av.VideoFrame.from_ndarray(quadrants())) + stream.encode(None))
    (frame,) = read_clip(tmp_path / "clip.mp4")
    assert difference(frame.photo.pixels, np.rot90(quadrants(), rotation // 90)[:, :: -1 if is_mirrored else 1]) < 8


def test_a_fast_clip_keeps_its_length_as_a_gif(tmp_path):
    frames = (write.TimedPixels(np.roll(quadrants(), step, 1), step / 240, 1 / 240) for step in range(240))
    with (tmp_path / "out.gif").open("w+b") as file:
        write.write_clip(frames, file, "gif", b"", 1 / 240)
    delays = animation(tmp_path / "out.gif")[1]
    assert min(delays) >= 20 and sum(delays) == pytest.approx(1000, abs=20)


def test_the_command_reads_hevc_and_its_own_animations(command, folder):
    write_video("clip.mov", "libx265")
    assert command("clip.mov")[0] == command("clip-cutout.webp", "-o", "again.gif")[0] == 0
    assert animation("again.gif")[1] == DELAYS
    status, _, error = command("clip.mov", "-o", "still.jpg")
    assert status == 1 and ".webp" in error


def test_a_sticker_has_one_steady_frame(lifter, video, tmp_path):
    lifter.save_clip(video, tmp_path / "out.png", Style(sticker=True))
    frames, _ = animation(tmp_path / "out.png")
    lefts = [np.flatnonzero((frame[..., 3] > 127).any(axis=0))[0] for frame in frames]
    assert frames[0].shape[0] < 140 and np.diff(lefts) == pytest.approx([25] * 5, abs=3)


def test_everyone_stays_in_and_one_who_walks_on_is_taken_in(lifter):
    scenes = [with_balls(480, 300, [(120, 150, 65, RED), (560 - 25 * step, 150, 60, BLUE)]) for step in range(10)]
    frames = list(lifter.track(photo for photo, _ in scenes))
    assert np.array_equal(frames[0].alpha, lifter(scenes[0][0]).alpha)
    assert all(iou(frame.alpha, labels > 0) > 0.9 for frame, (_, labels) in zip(frames[7:], scenes[7:], strict=True))


def test_one_who_appears_in_place_is_taken_in_and_an_empty_scene_is_empty(lifter):
    one, both = (with_balls(480, 300, [(120, 150, 65, RED), (360, 150, 60, BLUE)][:count]) for count in (1, 2))
    *_, joined, empty = lifter.track([one[0], one[0], both[0], both[0], with_balls(480, 300, [])[0]])
    assert iou(joined.alpha, both[1] > 0) > 0.9 and not empty.found


def test_a_dip_in_confidence_does_not_blink_the_subject_out(lifter, monkeypatch):
    look, confidences = Pipeline.look, iter([0.3, 0.9, 0.3])
    monkeypatch.setattr(Pipeline, "look", lambda *given: look(*given)._replace(confidence=next(confidences)))
    assert [frame.found for frame in lifter.track([rolling(1)[0]] * 3)] == [False, True, True]


@pytest.mark.parametrize(
    ("choice", "kept"),
    [({"box": (40, 80, 190, 220)}, [1]), ({"not_at": (115, 150)}, [2]), ({"at": [(115, 150), (340, 150)]}, [1, 2])],
)
def test_the_first_frame_chooses_as_a_photo_does(lifter, choice, kept):
    scenes = [with_balls(480, 300, [(115, 150 + 9 * step, 60, RED), (340, 150, 60, BLUE)]) for step in range(4)]
    *_, last = lifter.track((photo for photo, _ in scenes), **choice)
    assert iou(last.alpha, np.isin(scenes[-1][1], kept)) > 0.9


def test_a_mask_chooses_what_to_follow(command, folder):
    scenes = [with_balls(480, 300, [(115, 150, 60, RED), (340, 150 + 9 * step, 50, BLUE)]) for step in range(3)]
    first, *rest = (Image.fromarray(photo) for photo, _ in scenes)
    first.save("clip.png", save_all=True, append_images=rest)
    Image.fromarray(scenes[0][1][::4, ::4] == 2).save("mask.png")
    assert command("clip.png", "--from-mask", "mask.png", "-o", "out.png")[0] == 0
    assert iou(animation("out.png")[0][-1][..., 3] / 255, scenes[-1][1] == 2) > 0.9


@pytest.mark.parametrize("at", [None, (90, 120)])
def test_flicker_is_under_half_that_of_the_frames_alone(lifter, monkeypatch, at):
    """A pan. The matte is a disc that breathes about the true one, whatever the weights."""
    scene, look = with_balls(320, 240, [(90, 120, 50, RED)])[0], Pipeline.look

    def breathing(pipeline, photo, window=None):
        seen, disc = look(pipeline, photo, window), np.zeros((240, 320), np.uint8)
        cv2.circle(disc, (90 + 3 * step, 120), 49 + step % 2 * 2, 255, -1)
        matte = Coarse(disc, photo.frame).view(seen.coarse.window, SQUARE)
        return seen._replace(coarse=seen.coarse._replace(matte=matte), confidence=1.0)

    monkeypatch.setattr(Pipeline, "look", breathing)
    tracker, alone, tracked = tracker_for(lifter, touches([at] if at else [], []), None, None), [], []
    for step in range(8):
        photo = Photo(np.roll(scene, 3 * step, 1))
        for mattes, seen in (alone, tracker.pipeline.look(photo)), (tracked, tracker(photo)):
            mattes.append(np.roll(seen.coarse.view(photo.frame, (320, 240)), -3 * step, 1) / 255)
    assert np.abs(np.diff(tracked[2:], axis=0)).mean() < 0.5 * np.abs(np.diff(alone, axis=0)).mean()


@pytest.mark.parametrize(("is_chosen", "least"), [(False, 0.99), (True, 0.95)])
def test_a_subject_that_stands_still_does_not_wear_away(lifter, is_chosen, least):
    photo = Image.open(SAMPLES / "astronaut.jpg").resize((256, 256))
    still = lifter(photo).alpha
    *_, last = lifter.track([photo] * 30, mask=still if is_chosen else None)
    assert iou(last.alpha, still) > least


def test_a_calm_clip_needs_few_looks_and_a_fast_one_all(lifter, monkeypatch):
    looks, look = [], Pipeline.look
    monkeypatch.setattr(Pipeline, "look", lambda *given: looks.append(1) or look(*given))
    for frames, most, least in ([rolling(1)[0]] * 7, 3, 1), ([rolling(step)[0] for step in range(7)], 7, 7):
        looks.clear()
        assert all(frame.found for frame in lifter.track(frames)) and least <= len(looks) <= most


def test_an_opaque_result_from_a_video_is_an_mp4(command, folder, video):
    Image.new("RGB", (8, 8), RED).save(
        "loop.png", save_all=True, append_images=[Image.new("RGB", (8, 8), BLUE)], duration=80
    )
    assert command(video, "--background", "loop.png", "--size", "201x101", "-o", "./")[0] == 0
    with av.open("clip-cutout.mp4") as result:
        assert [stream.codec_context.name for stream in result.streams] == ["h264", "aac"]
    frames = list(read_clip(Path("clip-cutout.mp4")))
    assert [round(1000 * frame.start) for frame in frames] == STARTS and frames[0].photo.frame[2:] == (202, 102)
    assert difference([frame.photo.pixels[0, 0] for frame in frames], [RED, RED, BLUE, RED, BLUE, RED]) < 4
    status, _, error = command(video, "-o", "clear.mp4")
    assert status == 1 and ".webm, .mov" in error and "--background" in error


def test_a_video_goes_behind_a_clip_only_and_is_never_overwritten(command, folder, video):
    backdrop = write_video(Path("backdrop.mp4"), "libx264")
    assert "only behind a clip" in command("subject.jpg", "--background", backdrop)[2]
    assert "is an input" in command(video, "--background", backdrop, "-o", backdrop, "--overwrite")[2]


def test_numbered_frames(command, folder, video):
    Path("frames").mkdir()
    Path("frames/0004.png").write_text("mine")
    assert "0004.png: already exists" in command(video, "-o", "frames/%04d.png")[2]
    assert len(list(Path("frames").iterdir())) == 1
    assert command(video, "-o", "frames/%04d.png", "--overwrite")[0] == 0
    assert sorted(path.name for path in Path("frames").iterdir()) == [f"000{n}.png" for n in range(1, 7)]
    assert iou(np.asarray(Image.open("frames/0006.png"))[..., 3] / 255, rolling(5)[1]) > 0.92


def test_without_the_extra_a_clip_says_how_to_install_it(command, folder, video, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    assert "pip install '.[video]'" in command(video, "-o", "out.webm")[2]
    assert command("subject.jpg")[0] == 0


def test_follows_the_touched_subject_while_another_passes(lifter):
    scenes = [with_balls(640, 400, [(80 + 30 * step, 130, 80, BLUE), (320, 230, 60, RED)]) for step in range(17)]
    results = lifter.track((photo for photo, _ in scenes), at=(320, 230))
    assert min(iou(result.alpha, labels == 2) for result, (_, labels) in zip(results, scenes, strict=True)) > 0.8


def test_the_subject_may_leave_and_return_and_no_stranger_takes_its_place(lifter):
    casts = [[(160, 120, 50, RED)]] * 2 + [[]] * 2 + [[(160, 120, 50, BLUE)]] * 2 + [[(90, 100, 50, RED)]] * 2
    frames = list(lifter.track((with_balls(320, 240, cast)[0] for cast in casts), at=(160, 120)))
    assert [frame.found for frame in frames] == [True, True, False, False, False, False, True, True]
    with pytest.raises(NoSubjectError):
        frames[2].encode()


def test_with_the_gate_off_a_guess_does_not_keep_out_the_real_subject(ungated):
    photo, ball = with_balls(320, 240, [(160, 120, 50, RED)])
    gravel = np.asarray(Image.open(SAMPLES / "gravel.jpg").convert("RGB").resize((320, 240)))
    *_, last = ungated.track([gravel, gravel, photo])
    assert iou(last.alpha, ball) > 0.9


def test_failures_leave_no_file(lifter, video, tmp_path, monkeypatch):
    gravel = Image.open(SAMPLES / "gravel.jpg")
    gravel.save(tmp_path / "empty.webp", save_all=True, append_images=[gravel.rotate(90)])
    with pytest.raises(NoSubjectError):
        lifter.save_clip(tmp_path / "empty.webp", tmp_path / "out.webp")
    with pytest.raises(LiftError, match="truncated or damaged video"):
        lifter.save_clip(Path(video).read_bytes()[:3000], tmp_path / "out.webp")
    broken = CLIP_FORMATS["webm"]._replace(codec_options={"crf": "999"})
    monkeypatch.setitem(CLIP_FORMATS, "webm", broken)
    with pytest.raises(LiftError, match="cannot encode"):
        lifter.save_clip(video, tmp_path / "out.webm")
    assert [path.name for path in tmp_path.iterdir()] == ["empty.webp"]
