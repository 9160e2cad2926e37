use super::*;

/// The tiles below `parent`, by plain recursion.
fn traverse(parent: Cell, view: View, tiles: &mut Vec<Cell>) {
    let side = parent.side / 2;
    for [right, down] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
        let cell = Cell {
            corner: [parent.corner[0] + right * side, parent.corner[1] + down * side],
            side,
            padding: 0,
        };
        let [x, y] = [0, 1].map(|axis| {
            (cell.corner[axis] - view.eye[axis]).max(view.eye[axis] - cell.corner[axis] - side).max(0)
        });
        if x * x + y * y > view.range * view.range {
            continue;
        }
        if side > 8 && x.max(y) < view.detail * side { traverse(cell, view, tiles) } else { tiles.push(cell) }
    }
}

fn expected(view: View) -> Vec<Cell> {
    let mut tiles = Vec::new();
    chunks().into_iter().for_each(|chunk| traverse(chunk, view, &mut tiles));
    tiles.sort();
    tiles
}

fn drawn(renderer: &Renderer) -> Vec<Cell> {
    let mut tiles = renderer.gpu.read::<Cell>(&renderer.tiles).unwrap();
    tiles.truncate(renderer.gpu.read::<u32>(&renderer.draw).unwrap()[1] as usize);
    tiles.sort();
    tiles
}

#[test]
fn the_tiles_are_a_plain_traversals_and_a_shortfall_is_reported() {
    let mut renderer = Renderer::new(MOST_TILES).unwrap();
    assert_eq!(renderer.gpu.device().limits(), wgpu::Limits::default());
    for view in [view(0), View { eye: [-3000, 0], ..view(0) }, view(FRAMES - 1)] {
        renderer.frame(view, DISPATCHES).unwrap().wait().unwrap();
        assert!(drawn(&renderer) == expected(view));
    }
    let (picture, tiles) = (renderer.picture().unwrap(), expected(view(FRAMES - 1)));
    let is_lit = |[x, y]: [i32; 2]| picture[(y / 4 * PIXELS as i32 + x / 4) as usize] != [0, 0, 0, 255];
    assert!(tiles.len() > 3000 && tiles.iter().all(|tile| is_lit(tile.corner)));
    assert!(!is_lit([20, 20]));

    let everything = View { detail: 1000, range: 1000, ..view(FRAMES) };
    let error = renderer.frame(everything, 1).unwrap().wait().unwrap_err();
    assert!(matches!(error, taskfront::Error::OverBudget { pending: 1.. }), "{error}");
    let error = renderer.frame(everything, Recorder::MOST_DISPATCHES).unwrap().wait().unwrap_err();
    let needed = expected(everything).len();
    assert_eq!(
        error.to_string(),
        format!("the buffer of `tile` has room for {MOST_TILES} values, but there are {needed}")
    );
    assert_eq!(renderer.gpu.read::<u32>(&renderer.draw).unwrap(), [4, MOST_TILES as u32, 0, 0]);
}
