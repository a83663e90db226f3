//! The shop's made-up rows. One seed always gives the same ones.

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::DateTime;

use crate::error::Result;
use crate::value::calendar::timestamp_text;

const SURNAMES: &str = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高";
const GIVEN_NAMES: &str = "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超霞平刚桂英玉兰";
const DISTRICTS: [&str; 6] = [
    "北京市朝阳区",
    "上海市浦东新区",
    "广东省深圳市南山区",
    "浙江省杭州市余杭区",
    "四川省成都市武侯区",
    "湖北省武汉市洪山区",
];
const STREETS: [&str; 5] = ["人民路", "中山大道", "建设街", "解放路", "科技园路"];
const GOODS: [(&str, &str); 8] = [
    ("保温杯", "家居"),
    ("台灯", "家居"),
    ("耳机", "数码"),
    ("充电宝", "数码"),
    ("绿茶", "食品"),
    ("坚果礼盒", "食品"),
    ("跑鞋", "服饰"),
    ("羽绒服", "服饰"),
];
const PRODUCTS: u64 = 200;
const SECONDS_A_DAY: u64 = 86_400;

pub type Row = Vec<Option<String>>;

/// Takes a table's name and a row without its id, and returns the id that it gave the row.
pub type Emit<'a> = &'a mut dyn FnMut(&'static str, Row) -> Result<u64>;

pub struct Shop<'a> {
    random: Rng,
    emit: Emit<'a>,
    orders_a_day: u64,
    users: u64,
    /// In fen.
    prices: Vec<u64>,
}

fn text(value: impl ToString) -> Option<String> {
    Some(value.to_string())
}

fn yuan(fen: u64) -> Option<String> {
    Some(format!("{}.{:02}", fen / 100, fen % 100))
}

fn time(at: DateTime) -> Option<String> {
    Some(timestamp_text(at))
}

impl<'a> Shop<'a> {
    /// With the products and the users that it had before `first_day`.
    pub fn open(seed: u64, orders_a_day: u64, first_day: DateTime, emit: Emit<'a>) -> Result<Self> {
        let mut shop = Shop { random: Rng::with_seed(seed), emit, orders_a_day, users: 0, prices: Vec::new() };
        let year_before = first_day.saturating_sub(365.days());
        for number in 1..=PRODUCTS {
            let ((name, category), price) = (shop.pick(&GOODS), shop.random.u64(500..80_000));
            let category = shop.unless_one_in(40, text(category));
            shop.prices.push(price);
            (shop.emit)(
                "product_info",
                vec![text(format!("{name} {number}号")), category, yuan(price), time(year_before)],
            )?;
        }
        for _ in 0..orders_a_day.max(10) {
            let joined = shop.moment(year_before, 365 * SECONDS_A_DAY);
            shop.user(joined)?;
        }
        Ok(shop)
    }

    pub fn trade(&mut self, day: DateTime) -> Result<()> {
        let orders = self.orders_a_day - self.random.u64(..=self.orders_a_day / 10);
        for index in 0..orders {
            let at = self.moment(
                day.saturating_add(((index * SECONDS_A_DAY / orders) as i64).seconds()),
                SECONDS_A_DAY / orders,
            );
            if self.one_in(12) {
                self.user(at)?;
            }
            self.order(at)?;
        }
        Ok(())
    }

    fn user(&mut self, joined: DateTime) -> Result<()> {
        let login = format!("user{}", self.users + 1);
        let birthday = jiff::civil::date(1960, 1, 1).saturating_add(self.random.i64(0..16_000).days());
        // No region has the code 99, so the number is nobody's.
        let id_card = text(format!("990101{}{:04}", birthday.strftime("%Y%m%d"), self.random.u64(..10_000)));
        let (name, phone) = (self.name(), self.phone());
        let row = vec![
            text(&login),
            if self.one_in(30) { text(format!(" {name} ")) } else { text(name) },
            if self.one_in(400) { text(self.pick(&["", "12345", "无"])) } else { self.unless_one_in(300, phone) },
            self.unless_one_in(3, text(format!("{login}@example.com"))),
            self.unless_one_in(2, id_card),
            self.pick(&[Some("M"), Some("F"), Some("M"), Some("F"), Some("男"), Some("女"), Some("f"), None])
                .map(str::to_owned),
            self.unless_one_in(5, text(birthday)),
            time(joined),
        ];
        self.users = (self.emit)("user_info", row)?;
        Ok(())
    }

    fn order(&mut self, at: DateTime) -> Result<()> {
        let user = self.random.u64(1..=self.users);
        let lines: Vec<_> = (0..self.pick(&[1, 1, 1, 2, 2, 3, 4])).map(|index| self.line(index > 0)).collect();
        let total: u64 =
            lines.iter().map(|(_, quantity, price, discount)| quantity * price - discount.unwrap_or(0)).sum();
        let status = self.pick(&["PAID", "PAID", "PAID", "PAID", "PAID", "PAID", "CANCELLED", "CREATED"]);
        // An order from late in the evening is paid on the next day.
        let settled = self.moment(at, 1800);
        let address = format!("{}{}{}号", self.pick(&DISTRICTS), self.pick(&STREETS), self.random.u64(1..999));
        let address =
            if self.one_in(100) { text(address + "\n放门口") } else { self.unless_one_in(50, text(address)) };
        let changed = time(settled).filter(|_| status != "CREATED");
        let row =
            vec![text(user), text(status), yuan(total), text(self.name()), self.phone(), address, time(at), changed];
        let order = (self.emit)("order_info", row)?;
        for (product, quantity, price, discount) in lines {
            (self.emit)(
                "order_detail",
                vec![text(order), text(product), text(quantity), yuan(price), discount.and_then(yuan), time(at)],
            )?;
        }
        // A payment provider may report one success twice.
        let (failures, successes) =
            (u64::from(self.one_in(8)), if status == "PAID" { 1 + u64::from(self.one_in(25)) } else { 0 });
        let method = self.pick(&["ALIPAY", "WECHAT", "UNIONPAY"]);
        for (outcome, reports, at) in [("FAILED", failures, at), ("SUCCESS", successes, settled)] {
            let trade = format!("T{order:010}{}", &outcome[..1]);
            for _ in 0..reports {
                (self.emit)(
                    "payment_info",
                    vec![text(order), text(user), text(&trade), text(method), text(outcome), yuan(total), time(at)],
                )?;
            }
        }
        Ok(())
    }

    /// Product, quantity, price and discount. A line that the buyer took out stays behind with a quantity of 0.
    fn line(&mut self, may_be_void: bool) -> (u64, u64, u64, Option<u64>) {
        let product = self.random.u64(1..=PRODUCTS);
        let quantity = if may_be_void && self.one_in(150) { 0 } else { self.pick(&[1, 1, 1, 2, 3]) };
        let price = self.prices[product as usize - 1];
        (product, quantity, price, self.one_in(4).then_some(quantity * price / 10))
    }

    fn name(&mut self) -> String {
        let length = self.pick(&[2, 3, 3]);
        let mut character = |from: &str| from.chars().nth(self.random.u32(..from.chars().count() as u32) as usize);
        [SURNAMES, GIVEN_NAMES, GIVEN_NAMES][..length].iter().filter_map(|from| character(from)).collect()
    }

    fn phone(&mut self) -> Option<String> {
        text(format!("1{}{:08}", self.pick(&[38, 39, 50, 77, 86]), self.random.u64(..100_000_000)))
    }

    fn moment(&mut self, from: DateTime, within_seconds: u64) -> DateTime {
        from.saturating_add((self.random.u64(..within_seconds.max(1)) as i64).seconds())
    }

    fn pick<T: Copy>(&mut self, from: &[T]) -> T {
        from[self.random.u32(..from.len() as u32) as usize]
    }

    fn one_in(&mut self, cases: u32) -> bool {
        self.random.u32(..cases) == 0
    }

    fn unless_one_in(&mut self, cases: u32, value: Option<String>) -> Option<String> {
        value.filter(|_| !self.one_in(cases))
    }
}
