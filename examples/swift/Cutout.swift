// A whole cutout with Core ML, in the steps of docs/export.md. THIS SKETCH HAS NOT BEEN COMPILED.
// Add lift.mlpackage and edge_tile.mlpackage to the target. Boxes are in the photo's pixels, from its top left.

import CoreImage
import CoreML

private let side = 512, border = 64
private let sRGB = CGColorSpace(name: CGColorSpace.sRGB)!

/// A map of up to four channels.
private struct Field {
    let width: Int, height: Int
    var values: [SIMD4<Float>]

    init(_ width: Int, _ height: Int, _ value: (Int, Int) -> SIMD4<Float> = { _, _ in .zero }) {
        (self.width, self.height) = (width, height)
        values = (0..<width * height).map { value($0 % width, $0 / width) }
    }

    /// Past the border, the last pixel repeats.
    subscript(x: Int, y: Int) -> SIMD4<Float> {
        values[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)]
    }

    /// Bilinear, at shares of the width and height.
    func at(_ u: Double, _ v: Double) -> SIMD4<Float> {
        let x = u * Double(width) - 0.5, y = v * Double(height) - 0.5
        let (left, top, across, down) = (Int(floor(x)), Int(floor(y)), Float(x - floor(x)), Float(y - floor(y)))
        let row = { (y: Int) in self[left, y] * (1 - across) + self[left + 1, y] * across }
        return row(top) * (1 - down) + row(top + 1) * down
    }

    /// The part `area`, at another size, of a field that covers `window`.
    func view(_ area: CGRect, of window: CGRect, _ width: Int, _ height: Int) -> Field {
        Field(width, height) { x, y in
            let across = area.minX + (Double(x) + 0.5) * area.width / Double(width)
            let down = area.minY + (Double(y) + 0.5) * area.height / Double(height)
            return at((across - window.minX) / window.width, (down - window.minY) / window.height)
        }
    }

    func resized(_ width: Int, _ height: Int) -> Field {
        Field(width, height) { at((Double($0) + 0.5) / Double(width), (Double($1) + 0.5) / Double(height)) }
    }

    func halved() -> Field { resized((width + 1) / 2, (height + 1) / 2) }
    func map(_ change: (SIMD4<Float>) -> SIMD4<Float>) -> Field { Field(width, height) { change(self[$0, $1]) } }
    func above(_ level: Float) -> Field { map { $0.x > level ? .one : .zero } }
    func dilated(_ size: Int) -> Field { folded(size, pointwiseMax) }
    func eroded(_ size: Int) -> Field { folded(size, pointwiseMin) }
    func blurred(_ size: Int) -> Field { folded(size, +).map { $0 / Float(size * size) } }

    private func folded(_ size: Int, _ join: (SIMD4<Float>, SIMD4<Float>) -> SIMD4<Float>) -> Field {
        let reach = 1...size / 2
        let rows = Field(width, height) { x, y in reach.reduce(self[x, y]) { join($0, join(self[x - $1, y], self[x + $1, y])) } }
        return Field(width, height) { x, y in reach.reduce(rows[x, y]) { join($0, join(rows[x, y - $1], rows[x, y + $1])) } }
    }

    /// Fills the gaps of (colour times weight, weight) from ever coarser copies.
    func spread() -> Field {
        if width * height == 1 { return self }
        let wider = blurred(3).halved().spread().resized(width, height)
        return Field(width, height) { self[$0, $1] + 0.1 * wider[$0, $1] }
    }
}

/// A matte from 0 to 1, stretched over a window of the photo.
private struct Coarse {
    let matte: Field, window: CGRect

    /// The matte's pixels to one of the photo's, by area.
    var density: Double { Double(side * side) / (window.width * window.height) }

    var subject: CGRect? {
        let (across, down) = (window.width / Double(side), window.height / Double(side))
        let cells = matte.values.indices.lazy.filter { matte.values[$0].x > 0.5 / 255 }.map {
            CGRect(x: window.minX + Double($0 % side) * across, y: window.minY + Double($0 / side) * down, width: across, height: down)
        }
        return cells.isEmpty ? nil : cells.reduce(CGRect.null) { $0.union($1) }.integral
    }
}

/// Step 2: drops haze, and keeps the pieces that are large or sure, each with its fringe.
private func cleaned(_ alpha: Field) -> Field {
    let matte = alpha.map { (($0 - 0.02) / 0.96).clamped(lowerBound: .zero, upperBound: .one) }
    var unseen = matte.above(0.25).dilated(3).values.map { $0.x > 0 }
    var pieces: [[Int]] = []
    for seed in unseen.indices where unseen[seed] {
        var piece = [seed], next = 0
        unseen[seed] = false
        while next < piece.count {
            let (x, y) = (piece[next] % side, piece[next] / side)
            for row in max(y - 1, 0)...min(y + 1, side - 1) {
                for column in max(x - 1, 0)...min(x + 1, side - 1) where unseen[row * side + column] {
                    unseen[row * side + column] = false
                    piece.append(row * side + column)
                }
            }
            next += 1
        }
        pieces.append(piece)
    }
    let area = { (piece: [Int], level: Float) in Float(piece.filter { matte.values[$0].x > level }.count) }
    let largest = pieces.map { area($0, 0.5) }.max() ?? 0
    var kept = Field(side, side)
    for piece in pieces where area(piece, 0.5) > 0.02 * largest || area(piece, 0.98) > 0.1 * area(piece, 0.5) {
        for index in piece { kept.values[index] = .one }
    }
    let fringed = kept.dilated(13).blurred(5)
    return Field(side, side) { matte[$0, $1] * fringed[$0, $1] }
}

/// Along one axis: where each tile starts, and the part of the picture that is taken from it.
private func spans(_ length: Int) -> [(start: Int, part: Range<Int>)] {
    var found: [(start: Int, part: Range<Int>)] = [], first = 0
    while first < length {
        let start = max(min(first - border, length - side), 0)
        let stop = start + side >= length ? length : start + side - border
        found.append((start, first..<stop))
        first = stop
    }
    return found
}

final class Lifter {
    private let matting: MLModel, edges: MLModel
    // The networks learned from sRGB levels that were resampled as they are, not in linear light.
    private let context = CIContext(options: [.workingColorSpace: sRGB])

    init() throws {
        matting = try MLModel(contentsOf: Bundle.main.url(forResource: "lift", withExtension: "mlmodelc")!)
        edges = try MLModel(contentsOf: Bundle.main.url(forResource: "edge_tile", withExtension: "mlmodelc")!)
    }

    /// `photo` is upright and opaque, with its extent at the origin. Gives nil if it has no subject.
    func cutOut(_ photo: CIImage) throws -> CGImage? {
        let (first, confidence) = try look(photo, photo.extent)
        guard confidence >= 0.5, let subject = first.subject else { return nil }
        let coarse = try closerIfSmall(photo, first, subject)

        // Step 5: the edge network, around the subject alone.
        let box = coarse.subject ?? subject
        let zoom = min(1, sqrt(480_000 / (box.width * box.height)), 3 * sqrt(coarse.density))
        var window = box.insetBy(dx: -ceil(14 / zoom), dy: -ceil(14 / zoom))
        let (width, height) = (Int(ceil(window.width * zoom / 16)) * 16, Int(ceil(window.height * zoom / 16)) * 16)
        if zoom == 1 { window.size = CGSize(width: width, height: height) }
        let image = field(view(photo, window, width, height), width, height)
        let (base, coefficients) = try inTiles(image, coarse.matte.view(window, of: coarse.window, width, height))
        return filtered(photo, window, image, base, coefficients)
    }

    /// Steps 1 and 2.
    private func look(_ photo: CIImage, _ window: CGRect) throws -> (Coarse, Float) {
        let outputs = try predict(matting, image: view(photo, window, side, side))
        let alpha = CIImage(cvPixelBuffer: outputs.featureValue(for: "alpha")!.imageBufferValue!, options: [.colorSpace: NSNull()])
        var raw = Field(side, side)
        context.render(alpha, toBitmap: &raw.values, rowBytes: 16 * side, bounds: alpha.extent, format: .RGBAf, colorSpace: nil)
        return (Coarse(matte: cleaned(raw), window: window), outputs.featureValue(for: "confidence")!.multiArrayValue![0].floatValue)
    }

    /// Step 3. The first look chose the subject; the second only redraws its outline.
    private func closerIfSmall(_ photo: CIImage, _ first: Coarse, _ subject: CGRect) throws -> Coarse {
        let margin = (0.15 * max(subject.width, subject.height)).rounded() + 1
        let window = subject.insetBy(dx: -margin, dy: -margin).intersection(photo.extent)
        let pixels = Double(window.width * window.height)
        guard min(pixels, Double(side * side)) >= 4 * pixels * first.density else { return first }
        let second = try look(photo, window).0.matte, solid = first.matte.view(window, of: first.window, side, side).above(0.5)
        let inside = solid.eroded(31).blurred(5), outside = solid.dilated(31).blurred(5)
        let redrawn = Field(side, side) { pointwiseMin(pointwiseMax(second[$0, $1], inside[$0, $1]), outside[$0, $1]) }
        let votes = zip(second.above(0.5).values, redrawn.above(0.5).values).map { $0.x + $1.x }
        guard Double(votes.filter { $0 == 2 }.count) >= 0.7 * Double(votes.filter { $0 > 0 }.count) else { return first }
        return Coarse(matte: redrawn, window: window)
    }

    private func inTiles(_ image: Field, _ coarse: Field) throws -> (base: Field, coefficients: Field) {
        var wholes = ["base": Field(image.width, image.height), "coefficients": Field(image.width / 2, image.height / 2)]
        for down in spans(image.height) {
            for across in spans(image.width) {
                let tile = { (whole: Field) in Field(side, side) { whole[across.start + $0, down.start + $1] }.values }
                let bytes = tile(image).flatMap { [UInt8($0.x), UInt8($0.y), UInt8($0.z), 255] }
                let matte = MLShapedArray(scalars: tile(coarse).map(\.x), shape: [1, 1, side, side])
                let outputs = try predict(edges, image: bytes, coarse: MLMultiArray(matte))
                for name in ["base", "coefficients"] {
                    let planes = MLShapedArray<Float>(converting: outputs.featureValue(for: name)!.multiArrayValue!)
                    let (scalars, size, step) = (planes.scalars, planes.shape[3], side / planes.shape[3])
                    for y in stride(from: down.part.lowerBound, to: down.part.upperBound, by: step) {
                        for x in stride(from: across.part.lowerBound, to: across.part.upperBound, by: step) {
                            let (from, to) = ((y - down.start) / step * size + (x - across.start) / step, y / step * (image.width / step) + x / step)
                            for channel in 0..<planes.shape[1] { wholes[name]!.values[to][channel] = scalars[channel * size * size + from] }
                        }
                    }
                }
            }
        }
        return (wholes["base"]!, wholes["coefficients"]!)
    }

    /// Steps 6 and 7, at every pixel of the window. In an app this belongs in a Metal kernel.
    private func filtered(_ photo: CIImage, _ window: CGRect, _ image: Field, _ base: Field, _ coefficients: Field) -> CGImage? {
        let (width, height, area) = (Int(photo.extent.width), Int(photo.extent.height), window.intersection(photo.extent))
        let touched = base.above(0.08).dilated(3), filled = base.above(0.92).eroded(3)
        let colours = image.halved(), alphas = base.halved()
        func level(_ x: Int, _ y: Int) -> Float { min(max(alphas[x, y].x, 0.05), 0.95) }
        func chroma(_ c: SIMD4<Float>) -> SIMD4<Float> { (c - (c.x + c.y + c.z) / 3) * SIMD4(1, 1, 1, 0) }
        let backs = Field(colours.width, colours.height) { colours[$0, $1] * pow(1 - level($0, $1), 16) }.spread()
        let fronts = Field(colours.width, colours.height) { x, y in
            let hue = chroma(backs[x, y] / backs[x, y].w)
            let distrust = min(10 * (0.95 - level(x, y)), 1) * min((hue * hue).sum() / 2000, 6)
            return colours[x, y] * pow(level(x, y), 16) * exp(-distrust)
        }.spread()
        let seen = view(photo, photo.extent, width, height)
        var cutout = [UInt8](repeating: 0, count: seen.count)
        for y in Int(area.minY)..<Int(area.maxY) {
            for x in Int(area.minX)..<Int(area.maxX) {
                let u = (Double(x) + 0.5 - window.minX) / window.width, v = (Double(y) + 0.5 - window.minY) / window.height
                let (column, row, at) = (Int(u * Double(base.width)), Int(v * Double(base.height)), 4 * (y * width + x))
                guard touched[column, row].x > 0 else { continue }
                var colour = SIMD4<Float>(Float(seen[at]), Float(seen[at + 1]), Float(seen[at + 2]), 1), alpha: Float = 1
                if filled[column, row].x == 0 {
                    alpha = min(max((base.at(u, v).x + (coefficients.at(u, v) * colour).sum() - 0.03) / 0.94, 0), 1)
                    let front = fronts.at(u, v) / fronts.at(u, v).w, back = backs.at(u, v) / backs.at(u, v).w
                    let residual = colour - back - alpha * (front - back), hue = chroma(back), strength = (hue * hue).sum()
                    let spill = max((residual * hue).sum(), 0) * strength / (strength * strength + 4000 * 4000)
                    let share = alpha * alpha / (alpha * alpha + (1 - alpha) * (1 - alpha))
                    colour = front + share * (residual - spill * hue)
                }
                colour.w = 255 * alpha
                for channel in 0..<4 where alpha > 0 { cutout[at + channel] = UInt8(min(max(colour[channel].rounded(), 0), 255)) }
            }
        }
        return picture(cutout, width, height)
    }

    /// RGBA bytes of a box of the photo, at any size, without aliasing.
    private func view(_ photo: CIImage, _ box: CGRect, _ width: Int, _ height: Int) -> [UInt8] {
        let placed = CGAffineTransform(scaleX: Double(width) / box.width, y: Double(height) / box.height)
            .translatedBy(x: -box.minX, y: box.maxY - photo.extent.height)  // Core Image counts from the bottom
        let image = photo.clampedToExtent().transformed(by: placed, highQualityDownsample: true)
        var bytes = [UInt8](repeating: 0, count: 4 * width * height)
        let bounds = CGRect(x: 0, y: 0, width: width, height: height)
        context.render(image, toBitmap: &bytes, rowBytes: 4 * width, bounds: bounds, format: .RGBA8, colorSpace: sRGB)
        return bytes
    }

    /// (R, G, B, 1).
    private func field(_ bytes: [UInt8], _ width: Int, _ height: Int) -> Field {
        Field(width, height) { x, y in
            let at = 4 * (y * width + x)
            return SIMD4(Float(bytes[at]), Float(bytes[at + 1]), Float(bytes[at + 2]), 1)
        }
    }

    private func picture(_ bytes: [UInt8], _ width: Int, _ height: Int) -> CGImage? {
        CGImage(
            width: width, height: height, bitsPerComponent: 8, bitsPerPixel: 32, bytesPerRow: 4 * width, space: sRGB,
            bitmapInfo: CGBitmapInfo(rawValue: CGImageAlphaInfo.last.rawValue), provider: CGDataProvider(data: Data(bytes) as CFData)!,
            decode: nil, shouldInterpolate: true, intent: .defaultIntent)
    }

    private func predict(_ model: MLModel, image: [UInt8], coarse: MLMultiArray? = nil) throws -> MLFeatureProvider {
        let constraint = model.modelDescription.inputDescriptionsByName["image"]!.imageConstraint!
        var inputs = ["image": try MLFeatureValue(cgImage: picture(image, side, side)!, constraint: constraint)]
        inputs["coarse"] = coarse.map { MLFeatureValue(multiArray: $0) }
        return try model.prediction(from: MLDictionaryFeatureProvider(dictionary: inputs))
    }
}
