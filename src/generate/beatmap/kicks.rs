pub(super) fn find(_: super::audio::Recording, _: Option<f64>) -> Result<super::Beats, String> {
    Err("no kicks found".into())
}
